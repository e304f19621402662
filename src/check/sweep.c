#include "check/sweep.h"

#include "base/os.h"
#include "check/budget.h"
#include "check/cuda_guards.h"
#include "check/heap_guards.h"

enum {
    HEAP_BLOCKS_A_SLICE = 4,
    LOCK_PATIENCE_MS = 500
};

void cg_sweep_some(const struct cg_call *call) {
    cg_heap_guards_check_some(call, HEAP_BLOCKS_A_SLICE);
    if (!cg_lock_try(&cg_cuda_blocks_lock))
        return;
    struct cg_cuda_block *record = cg_cuda_blocks_next_in_round_locked();
    if (record && (record->kind == CG_CUDA_PINNED || cg_budget_allows())) {
        record->slow_checks = UINT32_MAX; /* a bystander has no claim to unrationed checks */
        cg_cuda_guards_check_if_due(call, record);
    }
    cg_unlock(&cg_cuda_blocks_lock);
}

static bool check_cuda_blocks(const struct cg_call *call, bool on_device_too) {
    static const enum cg_cuda_state states[] = {CG_CUDA_LIVE, CG_CUDA_QUARANTINED};
    if (!cg_lock_within(&cg_cuda_blocks_lock, LOCK_PATIENCE_MS))
        return true;
    bool is_whole = true;
    for (size_t i = 0; i < CG_COUNT(states); i++) {
        for (struct cg_cuda_block *record = cg_cuda_blocks_oldest_locked(states[i]); record;
             record = record->next) {
            bool can_read = record->block.space == CG_SPACE_DEVICE
                                ? on_device_too
                                : record->block.back_guard_bytes &&
                                      cg_is_readable(cg_block_end(&record->block));
            if (can_read)
                is_whole &= cg_cuda_guards_check(call, record);
        }
    }
    cg_unlock(&cg_cuda_blocks_lock);
    return is_whole;
}

bool cg_sweep_host(const struct cg_call *call) {
    bool is_whole = check_cuda_blocks(call, false);
    return cg_heap_guards_check_all(call) && is_whole;
}

bool cg_sweep_cuda(const struct cg_call *call) {
    return check_cuda_blocks(call, true);
}
