/* What tells one bug from another. The library and `cuguard report` both ask here. */
#pragma once

#include "base/text.h"
#include "report/stack.h"

enum {
    CG_BUG_FRAMES = 8,
    CG_BUG_NAME_BYTES = 160
};

/* The innermost frames of a stack that are the application's own. */
struct cg_trail {
    size_t count;
    const struct cg_frame *frames[CG_BUG_FRAMES];
};

/* A text that is not known is NULL or empty. */
struct cg_bug_facts {
    const char *kind, *variable, *function, *error_name;
    bool is_note, is_damage;
    const struct cg_stack *at, *allocated;
};

/* Sixteen hexadecimal digits. */
struct cg_digest {
    char text[17];
};

struct cg_bug {
    struct cg_trail access, allocation;
    /* Holds no line, offset, folder or symbol hash, so two bugs in one function share it. */
    struct cg_digest id;
    uint64_t place; /* the id and the lines: tells all bugs of one build apart */
};

struct cg_bug cg_bug_of(const struct cg_bug_facts *facts);
struct cg_trail cg_trail_of(const struct cg_stack *stack);
struct cg_digest cg_digest_of(uint64_t hash);

/* Of the text of the bug's lines, which moves with them. Empty if the sources are not at hand. */
struct cg_digest cg_bug_source_id(const struct cg_bug *bug);

/* Appends a function's name, less the hashes and counters that a rebuild or an edit changes. */
void cg_put_lasting_name(struct cg_text *text, const char *name);
