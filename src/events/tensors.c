#include "check/guards/tensor_guards.h"
#include "check/guards/tensor_slack.h"
#include "events/events.h"
#include "model/order.h"

void cg_event_pool_lent(uintptr_t start, size_t room) {
    if (cg_tensor_slack_probes)
        cg_tensor_slack_reused(start, room);
    cg_tensors_forget(start, room);
}

static void stop_looking_into(struct cg_cuda_block *slab) {
    if (slab && !atomic_exchange(&slab->hides_tensors, true))
        cg_tensors_forget(slab->block.start, slab->block.size);
}

/* The outer pool will take the bytes back, and lend them out, unseen. */
void cg_event_pool_grew(uintptr_t start, size_t bytes) {
    struct cg_cuda_block *slab = cg_cuda_block_at(start);
    if (slab && (slab->block.start != start || slab->block.size != bytes))
        stop_looking_into(slab);
}

/* A pinned tensor's room is not told, but is its size rounded up to a power of two. */
static bool owns(const struct cg_block *tensor, const struct cg_block *slab) {
    return slab->start == tensor->start && !(slab->size & (slab->size - 1)) &&
           slab->size / 2 < tensor->size && tensor->size <= slab->size;
}

/* A graph's pool keeps its slabs for the graph, whose replays make tensors there without asking. */
void cg_event_tensor_made(struct cg_tensor tensor, bool is_capturing) {
    struct cg_block *block = &tensor.block;
    struct cg_cuda_block *slab = cg_cuda_block_at(block->start);
    if (!block->size)
        return;
    if (is_capturing)
        stop_looking_into(slab);
    bool is_known = slab && slab->state == CG_CUDA_LIVE && !slab->hides_tensors;
    bool owns_slab = is_known && !tensor.room && owns(block, &slab->block);
    tensor.room = owns_slab ? slab->block.size : cg_max(tensor.room, block->size);
    if (!is_known) {
        cg_event_pool_lent(block->start, tensor.room);
        return;
    }
    if (cg_tensor_slack_probes)
        cg_tensor_slack_reused(block->start, tensor.room);
    tensor.born = cg_moment_now();
    block->space = slab->block.space;
    tensor.is_forgotten_when_freed = slab->kind == CG_CUDA_MAPPED; /* the pool may unmap it */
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
