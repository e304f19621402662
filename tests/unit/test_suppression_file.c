#include "report/suppress/suppression_file.h"
#include "runner.h"
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static char message[256];

static bool parse(const char *bytes, size_t count, struct cg_suppression **list) {
    struct cg_text error = cg_text_in(message, sizeof message);
    return cg_suppressions_parse(bytes, count, list, &error);
}

START_TEST(every_way_to_save_it_reads_alike) {
    static const char *const files[] = {
        "leak:ns::f\n*:a b\n",
        "leak:ns::f\n*:a b",
        "\xef\xbb\xbfleak:ns::f\r\n*:a b\r\n",
        "leak:ns::f\r*:a b\r",
        "leak:ns::f # why\n*:a b\t#why\n",
        "\n # why\n\tleak : ns::f \xc2\xa0\n\n \n* :a b\t\n",
    };
    for (size_t i = 0; i < CG_COUNT(files); i++) {
        struct cg_suppression *list = NULL;
        ck_assert_msg(parse(files[i], strlen(files[i]), &list), "%zu: %s", i, message);
        ck_assert_str_eq(list->kind, "leak");
        ck_assert_str_eq(list->pattern, "ns::f");
        ck_assert_str_eq(list->next->pattern, "a b");
        ck_assert_ptr_null(list->next->next);
    }
}
END_TEST

START_TEST(a_bad_line_is_refused_by_number) {
    static const struct {
        const char *file, *message;
    } cases[] = {
        {"# a\r\n\r\nleek:f", "line 3: unknown kind 'leek'; did you mean 'leak'?"},
        {"leak:f\nsolve\n", "line 2: expected kind:pattern, such as leak:libfoo.so"},
        {"leak: \n", "line 1: the pattern is empty; * matches everything"},
        {"leak:\x01", "line 1: it holds a control character; save the file as UTF-8 text"},
    };
    struct cg_suppression *list = NULL;
    for (size_t i = 0; i < CG_COUNT(cases); i++) {
        ck_assert(!parse(cases[i].file, strlen(cases[i].file), &list));
        ck_assert_str_eq(message, cases[i].message);
    }
    static char long_line[CG_SUPPRESSION_LINE_BYTES + 1] = "leak:";
    memset(long_line + 5, 'x', sizeof long_line - 5);
    ck_assert(parse(long_line, sizeof long_line - 1, &list));
    ck_assert(!parse(long_line, sizeof long_line, &list));
}
END_TEST

START_TEST(an_entry_names_several_frames) {
    static const char file[] = "leak:f\xc2\xa0<- g allocated at h source 0123456789abcdef\n"
                               "leak:my source files\n";
    struct cg_suppression *list = NULL;
    ck_assert(parse(file, strlen(file), &list));
    ck_assert_str_eq(list->chain->frames[1], "g");
    ck_assert_str_eq(list->chain->allocation[0], "h");
    ck_assert_str_eq(list->chain->source_id, "0123456789abcdef");
    ck_assert_ptr_null(list->next->chain);
}
END_TEST

START_TEST(names_lose_what_a_rebuild_changes) {
    static const char *const names[][2] = {{"app::run::h0123456789abcdef", "app::run"},
                                           {"app[9f3a07c1d2e45b68]::run", "app[]::run"},
                                           {"step.llvm.1234", "step"},
                                           {"step.constprop.0.isra.0", "step"},
                                           {"step [clone .cold]", "step"},
                                           {"main::{lambda()#2}", "main::{lambda()#}"},
                                           {"CATCH2_INTERNAL_TEST_12", "CATCH2_INTERNAL_TEST_"},
                                           {"test_12<float>", "test_12<float>"}};
    for (size_t i = 0; i < CG_COUNT(names); i++) {
        struct cg_text text = cg_text_in(message, sizeof message);
        cg_put_lasting_name(&text, names[i][0]);
        ck_assert_str_eq(message, names[i][1]);
    }
}
END_TEST

static void random_word(char *word, size_t capacity, const char *letters, uint64_t *seed) {
    size_t length = next_random(seed) % capacity;
    for (size_t i = 0; i < length; i++)
        word[i] = letters[next_random(seed) % strlen(letters)];
    word[length] = '\0';
}

START_TEST(patterns_agree_with_fnmatch) {
    uint64_t seed = 5;
    for (int round = 0; round < 50000; round++) {
        char body[6], text[8], pattern[16], glob[16];
        random_word(body, sizeof body, "ab*", &seed);
        random_word(text, sizeof text, "ab", &seed);
        snprintf(pattern, sizeof pattern, "%s%s%s", round & 1 ? "^" : "", body,
                 round & 2 ? "$" : "");
        snprintf(glob, sizeof glob, "%s%s%s", round & 1 ? "" : "*", body, round & 2 ? "" : "*");
        if (cg_pattern_matches(pattern, text) != (fnmatch(glob, text, 0) == 0))
            ck_abort_msg("'%s' on '%s'", pattern, text);
    }
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("suppression_file", every_way_to_save_it_reads_alike,
                    a_bad_line_is_refused_by_number, an_entry_names_several_frames,
                    names_lose_what_a_rebuild_changes, patterns_agree_with_fnmatch);
}
