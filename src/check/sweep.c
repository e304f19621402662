#include "check/sweep.h"

#include "base/arch.h"
#include "base/os.h"
#include "check/budget.h"
#include "check/cuda_guards.h"
#include "check/heap_guards.h"
#include "check/resolve.h"
#include "check/watch.h"

enum {
    HEAP_BLOCKS_A_SLICE = 4,
    BLOCKS_AFTER_WAIT = 16
};

static _Atomic uint64_t swept_launch;

/* The program may have protected the pages of a block that it is not using. */
static bool can_read(const struct cg_cuda_block *record, bool on_device_too) {
    if (record->block.space == CG_SPACE_DEVICE)
        return on_device_too;
    return record->block.back_guard_bytes && !record->protections &&
           cg_is_readable(cg_block_end(&record->block));
}

static void check_bystander(const struct cg_call *call, struct cg_cuda_block *record) {
    if (!record->block.back_guard_bytes || !cg_budget_allows())
        return;
    uint64_t began = cg_ticks();
    if (can_read(record, true))
        cg_cuda_guards_check(call, record);
    cg_budget_charge(began);
}

/* A block that was whole when no kernel ran can later be blamed on host code with certainty. */
CG_NOINLINE static void sweep_after_wait(const struct cg_call *call) {
    if (cg_exposed_blocks)
        cg_cuda_guards_after_wait(call);
    uint64_t launch = cg_launch_log_latest();
    if (launch == swept_launch || !cg_launch_log_is_idle() || !cg_budget_allows())
        return;
    swept_launch = launch;
    uint64_t began = cg_ticks();
    size_t count = cg_min(cg_cuda_blocks_totals(CG_CUDA_LIVE).blocks, BLOCKS_AFTER_WAIT);
    for (struct cg_cuda_block *record; count-- && (record = cg_cuda_block_pin_in_round());) {
        if (record->block.front_guard_bytes && record->whole.moment <= launch &&
            can_read(record, false))
            cg_cuda_guards_check(call, record);
        cg_cuda_block_unpin(record);
    }
    cg_budget_charge(began);
}

CG_HOT void cg_sweep_after_wait(const struct cg_call *call) {
    if (cg_exposed_blocks || (cg_launch_log_latest() != swept_launch && !cg_budget_still_refuses()))
        sweep_after_wait(call);
}

void cg_sweep_some(const struct cg_call *call) {
    cg_heap_guards_check_some(call, HEAP_BLOCKS_A_SLICE);
    struct cg_cuda_block *record = cg_cuda_block_pin_in_round();
    if (!record)
        return;
    check_bystander(call, record);
    cg_cuda_block_unpin(record);
}

static enum cg_answer check_cuda_blocks(const struct cg_call *call, bool on_device_too) {
    enum cg_answer answer = CG_WHOLE;
    for (struct cg_cuda_block *record = NULL; (record = cg_cuda_block_pin_next(record));)
        if (record->block.back_guard_bytes &&
            (on_device_too || record->block.space != CG_SPACE_DEVICE))
            answer = cg_answer_of_both(answer, can_read(record, true)
                                                   ? cg_cuda_guards_check(call, record)
                                                   : cg_guard_unread());
    return answer;
}

enum cg_answer cg_sweep_host(const struct cg_call *call) {
    enum cg_answer answer = cg_watch_check_all(call);
    answer = cg_answer_of_both(answer, check_cuda_blocks(call, false));
    return cg_heap_guards_check_all(call) ? answer : CG_BROKEN;
}

enum cg_answer cg_sweep_cuda(const struct cg_call *call) {
    return check_cuda_blocks(call, true);
}

void cg_sweep_block_at(const struct cg_call *call, uintptr_t address) {
    struct cg_place place;
    if (!cg_resolve_quickly(address, &place) || place.block.is_freed)
        return;
    if (!place.record) {
        cg_heap_guards_check(call, &place.block);
    } else if (place.block.front_guard_bytes && cg_cuda_block_pin(place.record)) {
        cg_cuda_guards_check_if_due(call, place.record);
        cg_cuda_block_unpin(place.record);
    }
}
