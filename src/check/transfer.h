/* Judges a copy or a memset before it runs, and explains one that the driver refused. */
#pragma once

#include "check/call.h"
#include "check/extent.h"
#include "memory/cuda_block.h"

/* Where the call says that a side lies. An array, and a memset's source, make no claim. */
enum cg_claim {
    CG_CLAIM_NONE,
    CG_CLAIM_HOST,
    CG_CLAIM_DEVICE,
    CG_CLAIM_EITHER
};

struct cg_side {
    enum cg_claim claim;
    struct cg_extent extent;
    /* Filled in by cg_transfer_admit. */
    enum cg_space space;
    struct cg_cuda_block *record;
    bool is_doubtful; /* a guard of a host buffer was broken, or not read */
};

struct cg_transfer {
    struct cg_side to, from;
};

/* False if the copy must not run; it has been reported. */
bool cg_transfer_admit(const struct cg_call *call, struct cg_transfer *transfer);

/* Fills in the spaces and records again, and judges nothing. */
void cg_transfer_locate(struct cg_transfer *transfer);

static inline bool cg_side_is_on_host(const struct cg_side *side) {
    return side->space && side->space != CG_SPACE_DEVICE && side->space != CG_SPACE_MANAGED;
}

/* Whether the plain, not Async, form of an admitted copy has surely waited for its stream. A small
 * upload from pageable memory is staged and returns at once. */
static inline bool cg_transfer_blocks(const struct cg_transfer *transfer) {
    return (transfer->from.space == CG_SPACE_DEVICE && cg_side_is_on_host(&transfer->to)) ||
           (transfer->from.space == CG_SPACE_PINNED && transfer->to.space == CG_SPACE_DEVICE);
}

/* Whether an admitted copy has a host buffer, and all their guards were seen whole. */
bool cg_transfer_has_sound_host_side(const struct cg_transfer *transfer);

/* The heap address that a suppressed copy of this thread's is about to overrun, or 0. What the copy
 * does to the guards is no second finding: once it has run, cg_transfer_repair mends them. */
extern CG_HIDDEN CG_THREAD_LOCAL uintptr_t cg_forgiven_overrun;
void cg_transfer_repair(void);

/* After a copy that the host waited for. */
void cg_transfer_completed(const struct cg_call *call, const struct cg_transfer *transfer);

/* Looks for the reason why the driver refused it. False if there is none to be seen. */
bool cg_transfer_explain_refusal(const struct cg_call *call, const struct cg_transfer *transfer);

/* Set while the program has a SIGSEGV handler, which may open protected pages on demand. */
extern CG_HIDDEN _Atomic bool cg_program_handles_faults;
