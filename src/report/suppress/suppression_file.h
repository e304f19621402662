/* The format of a suppression file: one `kind:pattern` a line. */
#pragma once

#include "report/bug.h"

enum {
    CG_SUPPRESSION_LINE_BYTES = 4096,
    CG_SUPPRESSION_FILE_BYTES = 1 << 20
};

#define CG_CHAIN_CALLER " <- "
#define CG_CHAIN_ALLOCATION " allocated at "
#define CG_CHAIN_SOURCE " source "

/* The parts of `f <- g allocated at h <- g source ID`. Those left out are NULL. */
struct cg_chain {
    const char *frames[CG_BUG_FRAMES], *allocation[CG_BUG_FRAMES], *source_id;
};

struct cg_suppression {
    struct cg_suppression *next;
    const char *kind; /* or "*" */
    const char *pattern;
    const struct cg_chain *chain; /* NULL for a single pattern */
    size_t line;
    uint64_t uses;
};

/* Makes a list in the file's order, which lasts for good. On failure `error` names the line. */
bool cg_suppressions_parse(const char *bytes, size_t count, struct cg_suppression **list,
                           struct cg_text *error);
bool cg_suppressions_load(const char *path, struct cg_suppression **list, struct cg_text *error);

/* A pattern matches any part of the text. `*` is any run of characters; `^` and `$` anchor it. */
bool cg_pattern_matches(const char *pattern, const char *text);
