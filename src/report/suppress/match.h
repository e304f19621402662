/* Which entry hides a finding, whether it is happening or is read from a log. */
#pragma once

#include "report/bug.h"
#include "report/finding.h"
#include "report/suppress/suppression_file.h"

struct cg_subject {
    const char *kind;
    struct cg_bug bug;
    struct cg_digest source_id;
    bool lacks_place, is_allocation_cut;
    size_t frame_count, kernel_count;
    const struct cg_frame *frames[3 * CG_RAW_FRAMES]; /* its own, its allocation's and a copy's */
    const char *kernels[3 * CG_MAX_RELATED];          /* in each spelling */
};

/* The first that matches, or NULL. Not for two threads at once. */
struct cg_suppression *cg_suppression_find(struct cg_suppression *list,
                                           const struct cg_subject *subject);
