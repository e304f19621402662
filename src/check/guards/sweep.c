#include "check/guards/sweep.h"

#include "canary/frames.h"
#include "check/guards/cuda_guards.h"
#include "check/guards/heap_guards.h"
#include "check/guards/pool_guards.h"
#include "check/guards/tensor_guards.h"
#include "check/guards/tensor_slack.h"
#include "check/guards/watch.h"
#include "heap/heap.h"
#include "memory/guard.h"
#include "model/declared.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/work.h"
#include "os/os.h"
#include "report/pinpoint.h"
#include "trap/watchpoints.h"

enum {
    HEAP_BLOCKS_A_SLICE = 4,
    BLOCKS_AFTER_WAIT = 16,
    BACKGROUND_HEAP_EFFORT = 16384,
    BACKGROUND_BLOCKS = 128 /* of CUDA's, and of declared ones: each costs system calls */
};

static _Atomic uint64_t swept_launch;

/* The program may have protected the pages of a block that it is not using. */
static bool can_read(const struct cg_cuda_block *record) {
    return record->block.space == CG_SPACE_DEVICE || record->trap.kind ||
           cg_is_readable(cg_block_end(&record->block));
}

/* A block that was whole when no kernel ran can later be blamed on host code with certainty. */
CG_NOINLINE static void sweep_while_idle(const struct cg_call *call) {
    size_t count = cg_min(cg_cuda_blocks_totals(CG_CUDA_LIVE).blocks, BLOCKS_AFTER_WAIT);
    for (struct cg_cuda_block *record; count-- && (record = cg_cuda_block_pin_in_round());) {
        if (record->kind == CG_CUDA_PINNED && record->block.front_guard_bytes &&
            cg_cuda_guards_are_stale(record) && can_read(record))
            cg_cuda_guards_check(call, record);
        cg_cuda_block_unpin(record);
    }
}

CG_HOT void cg_sweep_after_wait(const struct cg_call *call) {
    if (cg_exposed_blocks)
        cg_cuda_guards_after_wait(call);
    if (cg_pool_guard_reads)
        cg_pool_guards_judge(call);
    if (cg_tensor_slack_probes)
        cg_tensor_slack_judge();
    uint64_t launch = cg_kernel_marks.latest;
    if (launch == swept_launch || !cg_kernels_are_idle())
        return;
    CG_STORE(swept_launch, launch);
    if (cg_sample(CG_SAMPLE_SWEEP_AFTER_WAIT, call->site, 0))
        sweep_while_idle(call);
}

void cg_sweep_some(const struct cg_call *call) {
    cg_heap_guards_check_some(call, HEAP_BLOCKS_A_SLICE);
    struct cg_cuda_block *record =
        cg_sample(CG_SAMPLE_BYSTANDER, 0, 0) ? cg_cuda_block_pin_in_round() : NULL;
    if (!record)
        return;
    if (record->block.back_guard_bytes && can_read(record))
        cg_cuda_guards_check(call, record);
    cg_cuda_block_unpin(record);
}

/* A look must not lift a trap, nor take a managed page from a kernel. */
static bool seems_broken(const struct cg_cuda_block *record) {
    const struct cg_block *block = &record->block;
    return block->front_guard_bytes && !record->trap.kind &&
           (record->kind == CG_CUDA_PINNED || cg_kernels_are_idle()) &&
           (cg_guard_seems_broken(cg_block_end(block), block->back_guard_bytes) ||
            cg_guard_seems_broken(block->start - block->front_guard_bytes,
                                  block->front_guard_bytes));
}

static void check_slice_of_cuda_blocks(const struct cg_call *call) {
    size_t left = cg_min(cg_cuda_blocks_totals(CG_CUDA_LIVE).blocks, 16 * BACKGROUND_BLOCKS);
    size_t looks = 0;
    for (struct cg_cuda_block *record;
         left-- && looks < BACKGROUND_BLOCKS && (record = cg_cuda_block_pin_in_round());) {
        looks += record->block.front_guard_bytes != 0;
        if (seems_broken(record) && can_read(record))
            cg_cuda_guards_check(call, record);
        cg_cuda_block_unpin(record);
    }
}

void cg_sweep_in_background(void) {
    static const struct cg_call call = {.entry = "a check in the background"};
    static uint64_t calls_before;
    uint64_t calls = cg_history_total(CG_COUNT_CALLS);
    bool is_quiet = calls == calls_before;
    calls_before = calls;
    /* A trap would give the line of the store. Those on guards wear out within a few ticks. */
    if (!is_quiet || cg_pinpoint.is_set || cg_watchpoints_are_on_guards())
        return;
    cg_watch_check_some(&call, BACKGROUND_BLOCKS);
    check_slice_of_cuda_blocks(&call);
    cg_heap_guards_check_slice(&call, BACKGROUND_HEAP_EFFORT);
}

static enum cg_answer check_cuda_blocks(const struct cg_call *call, bool on_device_too) {
    enum cg_answer answer = CG_WHOLE;
    for (struct cg_cuda_block *record = NULL; (record = cg_cuda_block_pin_next(record));)
        if (record->block.back_guard_bytes &&
            (on_device_too || record->block.space != CG_SPACE_DEVICE))
            answer = cg_answer_of_both(answer, can_read(record) ? cg_cuda_guards_check(call, record)
                                                                : cg_guard_unread());
    return answer;
}

enum cg_answer cg_sweep_host(const struct cg_call *call) {
    enum cg_answer answer = cg_watch_check_all(call);
    answer = cg_answer_of_both(answer, cg_tensor_guards_check_all(call));
    answer = cg_answer_of_both(answer, check_cuda_blocks(call, false));
    return cg_heap_guards_check_all(call) ? answer : CG_BROKEN;
}

enum cg_answer cg_sweep_cuda(const struct cg_call *call) {
    cg_pool_guards_judge(call);
    cg_tensor_slack_judge();
    return check_cuda_blocks(call, true);
}

void cg_sweep_block_at(const struct cg_call *call, uintptr_t address) {
    struct cg_place place;
    if (!cg_resolve_quickly(address, &place) || place.block.is_freed)
        return;
    if (!place.record) {
        cg_heap_guards_check(call, &place.block);
    } else if (place.block.front_guard_bytes && cg_cuda_block_pin(place.record)) {
        cg_cuda_guards_check_if_due(call, place.record, 0);
        cg_cuda_block_unpin(place.record);
    }
}

CG_HOT bool cg_sweep_side(const struct cg_call *call, const struct cg_side *side) {
    struct cg_block block;
    bool is_whole = !cg_declared_any() || !side->space ||
                    !cg_declared_find(side->extent.start, &block) ||
                    cg_watch_check(call, &block) == CG_WHOLE;
    if (side->heap_block) {
        if (CG_LIKELY(side->has_whole_guards))
            cg_heap_guards_seen_whole(call, side->heap_block);
        else if (cg_heap_find(side->heap_block, &block))
            is_whole &= cg_heap_guards_check(call, &block);
        cg_frame_uses_buffer(side->heap_block);
    } else if (side->record && side->record->block.front_guard_bytes) {
        is_whole &=
            cg_cuda_guards_check_if_due(call, side->record, side->extent.span) == CG_WHOLE ||
            side->space != CG_SPACE_PINNED;
        cg_frame_uses_buffer(side->record->block.start);
    }
    return is_whole;
}
