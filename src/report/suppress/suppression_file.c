#include "report/suppress/suppression_file.h"

#include "base/arena.h"
#include "base/option_value.h"
#include "os/libc_words.h"
#include "os/os.h"
#include "report/finding.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    CONTROL = '\1', /* stands for any control character, NUL among them */
    KIND_BYTES_QUOTED = 40
};

/* Cuts the text in place. The last two blanks are a no-break space and a byte order mark. */
static char *trimmed(char *text) {
    static const char *const blanks[] = {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"};
    for (size_t length = 0; length != strlen(text);) {
        length = strlen(text);
        for (size_t i = 0; i < CG_COUNT(blanks); i++)
            if (cg_starts_with(text, blanks[i]))
                text += strlen(blanks[i]);
            else if (cg_ends_with(text, blanks[i]))
                text[strlen(text) - strlen(blanks[i])] = '\0';
    }
    return text;
}

static const char *kind_named(const char *word, struct cg_text *error) {
    if (strcmp(word, "*") == 0)
        return "*";
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < CG_PROBLEM_COUNT; i++) {
        if (strcmp(cg_kind_names[i], word) == 0)
            return cg_kind_names[i];
        size_t distance =
            cg_spelling_distance(cg_kind_names[i], word, strnlen(word, KIND_BYTES_QUOTED));
        if (distance < least)
            nearest = cg_kind_names[i];
        least = cg_min(least, distance);
    }
    cg_text_format(error, "unknown kind '%.*s'; did you mean '%s'?", KIND_BYTES_QUOTED, word,
                   nearest);
    return NULL;
}

/* Ends the text at the mark, and returns what follows; NULL without one. */
static char *cut_at(char *text, const char *mark) {
    char *found = strstr(text, mark);
    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(mark);
}

/* Compilers put # in the names of lambdas, but never after a blank. */
static char *without_comment(char *line, bool *has_comment) {
    line = trimmed(line);
    *has_comment = *line == '#';
    if (*has_comment)
        *line = '\0';
    for (const char *const *mark = (const char *const[]){" #", "\t#", "\xc2\xa0#", NULL}; *mark;
         mark++)
        *has_comment |= cut_at(line, *mark) != NULL;
    return trimmed(line);
}

static bool split_frames(char *text, const char *patterns[CG_BUG_FRAMES]) {
    for (size_t i = 0; text && i < CG_BUG_FRAMES; i++) {
        char *rest = cut_at(text, CG_CHAIN_CALLER);
        patterns[i] = trimmed(text);
        text = rest;
    }
    return !text;
}

static void parse_chain(struct cg_suppression *entry, struct cg_text *error) {
    /* An entry that is copied from a web page may have no-break spaces. */
    char buffer[CG_SUPPRESSION_LINE_BYTES + 1];
    struct cg_text plain = cg_text_in(buffer, sizeof buffer);
    for (const char *at = entry->pattern; *at; at++) {
        bool is_space = cg_starts_with(at, "\xc2\xa0");
        cg_text_append(&plain, is_space ? " " : at, 1);
        at += is_space;
    }
    const char *source = strstr(buffer, CG_CHAIN_SOURCE);
    const char *id = source ? source + strlen(CG_CHAIN_SOURCE) : "";
    bool has_source =
        strlen(id) + 1 == sizeof(struct cg_digest) && !id[strspn(id, "0123456789abcdef")];
    if (!has_source && !strstr(buffer, CG_CHAIN_CALLER) && !strstr(buffer, CG_CHAIN_ALLOCATION))
        return;
    struct cg_chain *chain = cg_arena_alloc(sizeof *chain);
    char *text = cg_arena_copy_text(buffer, plain.length);
    if (!chain || !text) {
        cg_text_put(error, "out of memory");
        return;
    }
    *chain = (struct cg_chain){.source_id = has_source ? cut_at(text, CG_CHAIN_SOURCE) : NULL};
    if (!split_frames(cut_at(text, CG_CHAIN_ALLOCATION), chain->allocation) ||
        !split_frames(text, chain->frames))
        cg_text_format(error, "it names more than %d frames of one stack", CG_BUG_FRAMES);
    entry->chain = chain;
}

static bool parse_line(char *line, bool is_cut, struct cg_suppression **entry,
                       struct cg_text *error) {
    bool has_control = strchr(line, CONTROL);
    char *word = strsep(&line, ":");
    const char *pattern = line ? trimmed(line) : NULL, *kind = NULL;
    if (is_cut)
        cg_text_put(error, "it is longer than 4096 bytes");
    else if (has_control)
        cg_text_put(error, "it holds a control character; save the file as UTF-8 text");
    else if (!pattern)
        cg_text_put(error, "expected kind:pattern, such as leak:libfoo.so");
    else if (!*pattern)
        cg_text_put(error, "the pattern is empty; * matches everything");
    else
        kind = kind_named(trimmed(word), error);
    if (!kind)
        return false;
    pattern = cg_arena_copy_text(pattern, strlen(pattern));
    *entry = pattern ? cg_arena_alloc(sizeof **entry) : NULL;
    if (*entry)
        **entry = (struct cg_suppression){.kind = kind, .pattern = pattern};
    else
        cg_text_put(error, "out of memory");
    if (*entry)
        parse_chain(*entry, error);
    return !error->length;
}

bool cg_suppressions_parse(const char *bytes, size_t count, struct cg_suppression **list,
                           struct cg_text *error) {
    const char *end = bytes + count;
    *list = NULL;
    for (size_t number = 1; bytes < end; number++) {
        char copy[CG_SUPPRESSION_LINE_BYTES + 1], buffer[160];
        struct cg_text whole = cg_text_in(copy, sizeof copy),
                       reason = cg_text_in(buffer, sizeof buffer);
        for (; bytes < end && *bytes != '\n' && *bytes != '\r'; bytes++)
            cg_text_repeat(
                &whole, (unsigned char)*bytes < ' ' && *bytes != '\t' ? (char)CONTROL : *bytes, 1);
        bytes += (bytes < end) + (end - bytes > 1 && bytes[0] == '\r' && bytes[1] == '\n');
        bool has_comment;
        char *line = without_comment(copy, &has_comment);
        bool is_cut = whole.truncated && !has_comment;
        if (!*line && !is_cut)
            continue;
        if (!parse_line(line, is_cut, list, &reason) || !*list) {
            cg_text_format(error, "line %zu: %s", number, buffer);
            return false;
        }
        (*list)->line = number;
        list = &(*list)->next;
    }
    return true;
}

bool cg_suppressions_load(const char *path, struct cg_suppression **list, struct cg_text *error) {
    char *bytes = cg_pages_map(CG_SUPPRESSION_FILE_BYTES + 1);
    int file = bytes ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    size_t count = 0;
    ssize_t got = file;
    while (file >= 0 && count <= CG_SUPPRESSION_FILE_BYTES &&
           (got = read(file, bytes + count, CG_SUPPRESSION_FILE_BYTES + 1 - count)) > 0)
        count += (size_t)got;
    if (got < 0)
        cg_text_put(error, cg_error_description(errno));
    else if (count > CG_SUPPRESSION_FILE_BYTES)
        cg_text_put(error, "it is larger than 1 MiB");
    if (file >= 0)
        close(file);
    bool is_read = !error->length && cg_suppressions_parse(bytes, count, list, error);
    if (bytes)
        cg_pages_unmap(bytes, CG_SUPPRESSION_FILE_BYTES + 1);
    return is_read;
}

bool cg_pattern_matches(const char *pattern, const char *text) {
    if (!text)
        return false;
    bool must_start = *pattern == '^';
    pattern += must_start;
    const char *pattern_end = pattern + strlen(pattern);
    bool must_end = pattern_end > pattern && pattern_end[-1] == '$';
    pattern_end -= must_end;
    const char *text_end = text + strlen(text);
    for (;; must_start = false) {
        size_t length = cg_min(strcspn(pattern, "*"), (size_t)(pattern_end - pattern));
        bool is_last = pattern + length == pattern_end;
        if (length > (size_t)(text_end - text))
            return false;
        const char *from = is_last && must_end ? text_end - length : text;
        const char *found = memmem(from, (size_t)(text_end - from), pattern, length);
        if (!found || (must_start && found != text))
            return false;
        if (is_last)
            return true;
        text = found + length;
        pattern += length + 1;
    }
}
