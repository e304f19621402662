#include "report/suppress/suppression_file.h"

#include "base/arena.h"
#include "base/option_value.h"
#include "report/finding.h"
#include <string.h>

struct slice {
    const char *start, *end;
};

static size_t length_of(struct slice slice) {
    return (size_t)(slice.end - slice.start);
}

static size_t blank_length_at(const char *at, const char *end) {
    static const char *const blanks[] = {" ", "\t", "\xc2\xa0",
                                         "\xef\xbb\xbf"}; /* no-break space, BOM */
    for (size_t i = 0; i < CG_COUNT(blanks); i++) {
        size_t length = strlen(blanks[i]);
        if ((size_t)(end - at) >= length && memcmp(at, blanks[i], length) == 0)
            return length;
    }
    return 0;
}

static struct slice trimmed(const char *start, const char *end) {
    struct slice slice = {end, end};
    for (const char *at = start; at < end;) {
        size_t blank = blank_length_at(at, end);
        if (!blank && slice.start == end)
            slice.start = at;
        at += cg_max(blank, 1);
        if (!blank)
            slice.end = at;
    }
    return slice;
}

static const char *kind_named(struct slice word, struct cg_text *error) {
#define X(name, kind, family) kind,
    static const char *const kinds[] = {CG_PROBLEMS(X) "*"};
#undef X
    const char *nearest = kinds[0];
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < CG_COUNT(kinds); i++) {
        if (strlen(kinds[i]) == length_of(word) &&
            memcmp(kinds[i], word.start, length_of(word)) == 0)
            return kinds[i];
    }
    for (size_t i = 0; i + 1 < CG_COUNT(kinds); i++) {
        size_t distance = cg_spelling_distance(kinds[i], word.start, cg_min(length_of(word), 40));
        if (distance < least)
            nearest = kinds[i];
        least = cg_min(least, distance);
    }
    cg_text_format(error, "unknown kind '%.*s'; did you mean '%s'?",
                   (int)cg_min(length_of(word), 40), word.start, nearest);
    return NULL;
}

static const char *fault_in(struct slice line) {
    if (length_of(line) > CG_SUPPRESSION_LINE_BYTES)
        return "it is longer than 4096 bytes";
    for (const char *at = line.start; at < line.end; at++)
        if ((unsigned char)*at < ' ' && *at != '\t')
            return "it holds a control character; save the file as UTF-8 text";
    const char *colon = memchr(line.start, ':', length_of(line));
    if (!colon)
        return "expected kind:pattern, such as leak:libfoo.so";
    return length_of(trimmed(colon + 1, line.end)) ? NULL
                                                   : "the pattern is empty; * matches everything";
}

static struct cg_suppression *parse_line(struct slice line, struct cg_text *error) {
    const char *fault = fault_in(line);
    if (fault) {
        cg_text_put(error, fault);
        return NULL;
    }
    const char *colon = memchr(line.start, ':', length_of(line));
    const char *kind = kind_named(trimmed(line.start, colon), error);
    if (!kind)
        return NULL;
    struct slice pattern = trimmed(colon + 1, line.end);
    struct cg_suppression *entry = cg_arena_alloc(sizeof *entry);
    if (entry)
        *entry = (struct cg_suppression){
            .kind = kind, .pattern = cg_arena_copy_text(pattern.start, length_of(pattern))};
    if (entry && entry->pattern)
        return entry;
    cg_text_put(error, "out of memory");
    return NULL;
}

bool cg_suppressions_parse(const char *bytes, size_t count, struct cg_suppression **list,
                           struct cg_text *error) {
    const char *end = bytes + count;
    *list = NULL;
    for (size_t number = 1; bytes < end; number++) {
        const char *stop = bytes;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        struct slice line = trimmed(bytes, stop);
        bytes = stop + (stop < end) + (end - stop > 1 && stop[0] == '\r' && stop[1] == '\n');
        if (!length_of(line) || *line.start == '#')
            continue;

        char buffer[160];
        struct cg_text reason = cg_text_in(buffer, sizeof buffer);
        if (!(*list = parse_line(line, &reason))) {
            cg_text_format(error, "line %zu: %s", number, buffer);
            return false;
        }
        list = &(*list)->next;
    }
    return true;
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
