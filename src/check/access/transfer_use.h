/* What the files that judge a copy share. */
#pragma once

#include "check/access/transfer.h"

enum {
    CG_NULL_PAGE_END = 4096
};

/* One side under judgement. */
struct cg_use {
    const struct cg_call *call;
    const struct cg_side *side;
    bool is_write;
    bool is_argument; /* of a call that is no copy */
};

static inline bool cg_extent_fits(const struct cg_extent *extent, const struct cg_block *block) {
    size_t offset = extent->start - block->start;
    return !block->is_freed && offset <= block->size && extent->span <= block->size - offset;
}

/* While this is set, an overrun of ordinary or pinned host memory is put there, and not reported.
 */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_finding *cg_withheld_overrun;

struct cg_finding cg_use_finding(const struct cg_use *use, enum cg_problem problem,
                                 const struct cg_block *block);

/* Reports it, and returns whether the copy may run after all. A suppressed one does, as it would
 * without cuguard, unless the driver would refuse it but for the padding, or it could only crash.
 */
CG_COLD bool cg_use_stop(const struct cg_use *use, enum cg_problem problem,
                         const struct cg_block *block);
/* The same for an address at which there is nothing. */
CG_COLD bool cg_use_stop_wild(const struct cg_use *use);

/* Reports it, and sets `stopped` unless it is only a note. */
void cg_use_report(struct cg_finding *finding);
/* Returns whether the copy may run all the same. */
bool cg_use_suspect(const struct cg_use *use, enum cg_problem problem,
                    const struct cg_block *block);
