/* A call of MPI or NCCL, as a fact: the bytes that it sends and receives. */
#pragma once

#include "model/call.h"
#include "model/copy.h"

enum {
    CG_LARGEST_SPILL = 64 << 20 /* MPI refuses a message that is longer still */
};

struct cg_message_part {
    struct cg_side side; /* from its first byte to its last */
    bool reads, writes;
    bool has_gaps; /* so that only those two are sure to be used */
    /* The span of one element, if its addresses may lie in several buffers; else 0. */
    size_t scattered_bytes;
    /* For a receive whose count is a limit, the size of its elements if they cannot be split. */
    size_t spill_unit;
    uintptr_t spill; /* if that is set, where the elements past the part's end are to go */
};

struct cg_message {
    size_t part_count;
    struct cg_message_part parts[2];
};

/* A small message takes little longer than finding its stack, so that waits until it is wanted. */
void cg_message_find_site(struct cg_call *call);

/* Whether a part with that span surely uses a byte of the extent. */
static inline bool cg_message_touches(uintptr_t start, size_t span, bool has_gaps,
                                      const struct cg_extent *extent) {
    if (!span || start >= extent->start + extent->span || extent->start >= start + span)
        return false;
    const struct cg_extent first = cg_extent_linear(start, has_gaps ? 1 : span);
    const struct cg_extent last = cg_extent_linear(start + span - 1, 1);
    return cg_extents_overlap(extent, &first) || cg_extents_overlap(extent, &last);
}
