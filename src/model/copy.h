/* A copy or a memset, as a fact. */
#pragma once

#include "model/cuda_block.h"
#include "model/extent.h"

/* Where the call says that a side lies. An array, and a memset's source, make no claim; the
 * latter's extent starts at its value. */
enum cg_claim {
    CG_CLAIM_NONE,
    CG_CLAIM_HOST,
    CG_CLAIM_DEVICE,
    CG_CLAIM_EITHER
};

struct cg_side {
    enum cg_claim claim;
    struct cg_extent extent;

    /* Zero until the side is admitted or located. */
    enum cg_space space;
    bool has_whole_guards; /* of `heap_block`, which the allocator saw in passing */
    struct cg_cuda_block *record;
    uintptr_t heap_block; /* the start of the one that holds it */
};

static inline void cg_side_unlocate(struct cg_side *side) {
    side->space = CG_SPACE_UNKNOWN;
    side->has_whole_guards = false;
    side->record = NULL;
    side->heap_block = 0;
}

enum cg_copy_form {
    CG_PLAIN_COPY,
    CG_ASYNC_COPY,
    CG_BATCHED_COPY,
    CG_GRAPH_COPY
};

struct cg_transfer {
    struct cg_side to, from;
    enum cg_copy_form form;
    bool has_read_source; /* on return, whatever memory it is */
    bool reads_late; /* a pageable source too is read in stream order, and not staged by the call */
    bool is_beside_kernel; /* in its graph */
    bool is_doubtful;      /* a guard of a host buffer was broken, or not read */
};

static inline size_t cg_transfer_bytes(const struct cg_transfer *transfer) {
    return transfer->to.claim ? transfer->to.extent.span : transfer->from.extent.span;
}

static inline bool cg_side_is_on_host(const struct cg_side *side) {
    return side->space && side->space != CG_SPACE_DEVICE && side->space != CG_SPACE_MANAGED;
}

/* Whether an admitted copy has surely waited for its stream. A small upload from pageable memory is
 * staged and returns at once. */
static inline bool cg_transfer_blocks(const struct cg_transfer *transfer) {
    return transfer->form == CG_PLAIN_COPY &&
           ((transfer->from.space == CG_SPACE_DEVICE && cg_side_is_on_host(&transfer->to)) ||
            (transfer->from.space == CG_SPACE_PINNED && transfer->to.space == CG_SPACE_DEVICE));
}
