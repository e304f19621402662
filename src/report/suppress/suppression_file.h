/* The format of a suppression file: one `kind:pattern` a line. */
#pragma once

#include "base/text.h"

enum {
    CG_SUPPRESSION_LINE_BYTES = 4096,
    CG_SUPPRESSION_FILE_BYTES = 1 << 20
};

struct cg_suppression {
    struct cg_suppression *next;
    const char *kind; /* or "*" */
    const char *pattern;
    uint64_t uses;
};

/* Makes a list in the file's order, which lasts for good. On failure `error` names the line. */
bool cg_suppressions_parse(const char *bytes, size_t count, struct cg_suppression **list,
                           struct cg_text *error);

/* A pattern matches any part of the text. `*` is any run of characters; `^` and `$` anchor it. */
bool cg_pattern_matches(const char *pattern, const char *text);
