#include "base/options.h"
#include "runner.h"

#include <string.h>

static char message[512];
static struct cg_options options;

static bool parse(const char *text) {
    struct cg_text error = cg_text_in(message, sizeof message);
    options = cg_options;
    return cg_options_parse(&options, text, &error);
}

static void expect_refusal(const char *text, const char *words) {
    ck_assert_msg(!parse(text), "accepted: %s", text);
    ck_assert_msg(strstr(message, words), "%s gave: %s", text, message);
}

START_TEST(empty_text_keeps_the_defaults) {
    ck_assert(parse(NULL) && parse("") && parse(" :,\n"));
    ck_assert(options.halt_on_error && options.summary && !options.exact && !options.help);
    ck_assert_int_eq(options.exitcode, 86);
    ck_assert_int_eq(options.color, CG_COLOR_AUTO);
    ck_assert_str_eq(options.log_json, "");
}

START_TEST(pairs_take_any_separator_and_the_later_wins) {
    ck_assert(parse("exact=yes:halt-on-error=false,exitcode=1 color=never\r\nexitcode=255"));
    ck_assert(options.exact && !options.halt_on_error);
    ck_assert_int_eq(options.exitcode, 255);
    ck_assert_int_eq(options.color, CG_COLOR_NEVER);
    ck_assert(parse("log_json=\"a b:c\":exact=1"));
    ck_assert_str_eq(options.log_json, "a b:c");
    ck_assert(parse("log_json=a:log_json="));
    ck_assert_str_eq(options.log_json, "");
}

START_TEST(mistakes_are_refused_with_the_nearest) {
    expect_refusal("halt_on_eror=0", "'halt_on_eror'; did you mean 'halt_on_error'?");
    expect_refusal("halt=0", "did you mean 'halt_on_error'?");
    expect_refusal("colour=never", "did you mean 'color'?");
    expect_refusal("color=alwys", "did you mean 'always'?");
    expect_refusal("exact=ture", "did you mean 'true'?");
    expect_refusal("exact=2", "'2' for option 'exact'");
    expect_refusal("exact=", "'' for option 'exact'");
    expect_refusal("exact", "write exact=0|1");
    expect_refusal("exitcode=256", "the nearest is 255");
    expect_refusal("exitcode=-1", "the nearest is 0");
    expect_refusal("exitcode=18446744073709551617", "the nearest is 255");
    expect_refusal("exitcode=1x", "expected 0..255");
    expect_refusal("log_json='open", "closing quote");
    expect_refusal("log_json='a'b", "closing quote");
}

START_TEST(a_path_must_fit) {
    static char text[2 * CG_OPTION_PATH_BYTES] = "log_json=";
    memset(text + strlen(text), 'p', CG_OPTION_PATH_BYTES - 1);
    ck_assert(parse(text));
    ck_assert_uint_eq(strlen(options.log_json), CG_OPTION_PATH_BYTES - 1);
    text[strlen(text)] = 'p';
    expect_refusal(text, "too long");
}

START_TEST(any_path_survives_quoting) {
    static const char letters[] = "ab/ :,='\"\n";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char path[12] = "", pair[64];
        for (size_t at = next_random(&seed) % sizeof path; at-- > 0;)
            path[at] = letters[next_random(&seed) % strlen(letters)];
        struct cg_text text = cg_text_in(pair, sizeof pair);
        cg_options_put_pair(&text, "log_json", path);
        cg_text_put(&text, ":exact=1");
        ck_assert(parse(pair) && options.exact);
        ck_assert_str_eq(options.log_json, path);
    }
}

START_TEST(random_text_is_accepted_or_explained) {
    static const char *const pieces[] = {"exact", "log_json", "exitcode", "color", "=", "=",
                                         ":",     "'",        "\"",       "1",     "-", "\xff"};
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char buffer[128];
        struct cg_text text = cg_text_in(buffer, sizeof buffer);
        for (uint64_t left = next_random(&seed) % 10; left > 0; left--)
            cg_text_put(&text, pieces[next_random(&seed) % CG_COUNT(pieces)]);
        bool accepted = parse(buffer);
        ck_assert(accepted == (message[0] == '\0'));
    }
}

START_TEST(help_gives_forms_and_defaults) {
    static char buffer[16 * 1024];
    struct cg_text help = cg_text_in(buffer, sizeof buffer);
    cg_options_help(&help, false);
    ck_assert(strstr(buffer, "exitcode=0..255") && strstr(buffer, "(default: 86)"));
    ck_assert(strstr(buffer, "color=auto|always|never") && strstr(buffer, "(default: auto)"));
    help = cg_text_in(buffer, sizeof buffer);
    cg_options_help(&help, true);
    ck_assert(strstr(buffer, "--halt-on-error[=0|1]") && !help.truncated);
}

Suite *test_suite(void) {
    return SUITE_OF(
        "options", empty_text_keeps_the_defaults, pairs_take_any_separator_and_the_later_wins,
        mistakes_are_refused_with_the_nearest, a_path_must_fit, any_path_survives_quoting,
        random_text_is_accepted_or_explained, help_gives_forms_and_defaults);
}
