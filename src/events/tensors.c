#include "check/guards/tensor_guards.h"
#include "events/events.h"
#include "model/order.h"

void cg_event_pool_lent(uintptr_t start, size_t room) {
    if (cg_tensor_slack_probes)
        cg_tensor_slack_reused(start, room);
    cg_tensors_forget(start, room);
}

void cg_event_tensor_made(struct cg_tensor tensor) {
    struct cg_block *block = &tensor.block;
    const struct cg_cuda_block *slab = cg_cuda_block_at(block->start);
    if (!block->size)
        return;
    bool is_known = slab && slab->state == CG_CUDA_LIVE;
    /* A pinned tensor's room is not told, but one that starts its block may have all of it. */
    bool owns_slab = is_known && !tensor.room && slab->block.start == block->start &&
                     slab->block.size / 2 < block->size && block->size <= slab->block.size;
    tensor.room = owns_slab ? slab->block.size : cg_max(tensor.room, block->size);
    if (!is_known) {
        cg_event_pool_lent(block->start, tensor.room);
        return;
    }
    if (cg_tensor_slack_probes)
        cg_tensor_slack_reused(block->start, tensor.room);
    tensor.born = cg_moment_now();
    block->space = slab->block.space;
    tensor.is_forgotten_when_freed |= slab->kind == CG_CUDA_MAPPED;
    if (owns_slab && cg_cuda_block_is_plain_memory(slab))
        cg_tensor_guard_write(&tensor);
    cg_tensor_add(&tensor);
}

void cg_event_tensor_freed(uintptr_t start, cg_site site, bool forgets) {
    struct cg_tensor tensor;
    if (cg_tensor_free(start, site, forgets, &tensor) && tensor.block.back_guard_bytes)
        cg_tensor_guard_check(&(struct cg_call){.entry = "its release", .site = site},
                              &tensor.block);
}
