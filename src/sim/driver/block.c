#include "sim/driver/block.h"
#include "sim/driver/context.h"
#include "sim/driver/store.h"

static struct cg_sim_range *blocks;
static size_t free_bytes = CG_SIM_DEVICE_BYTES;

bool cg_sim_device_charge(size_t size) {
    if (size > free_bytes)
        return false;
    free_bytes -= cg_sim_round_up(size, CG_SIM_ALIGNMENT);
    return true;
}

void cg_sim_device_refund(size_t size) {
    free_bytes += cg_sim_round_up(size, CG_SIM_ALIGNMENT);
}

size_t cg_sim_device_free_bytes(void) {
    return free_bytes;
}

struct cg_sim_block *cg_sim_block_add(enum cg_sim_space space, enum cg_sim_origin origin,
                                      uintptr_t start, size_t size) {
    struct cg_sim_block *block = cg_sim_new(sizeof *block);
    *block = (struct cg_sim_block){.range = {.start = start, .size = size},
                                   .space = space,
                                   .origin = origin,
                                   .id = cg_sim_new_id()};
    if (origin == CG_SIM_ALLOCATED || origin == CG_SIM_REGISTERED)
        block->context = cg_sim_context();
    block->device = cg_sim_context() ? cg_sim_context()->device : 0;
    cg_sim_range_insert(&blocks, &block->range);
    return block;
}

CUresult cg_sim_block_create(enum cg_sim_space space, enum cg_sim_origin origin, size_t size,
                             struct cg_sim_block **out) {
    if (!size)
        return CUDA_ERROR_INVALID_VALUE;
    size_t charge = space == CG_SIM_DEVICE ? size : 0;
    if (!cg_sim_device_charge(charge))
        return CUDA_ERROR_OUT_OF_MEMORY;
    uintptr_t start = cg_sim_space_take(space, size);
    if (!start) {
        cg_sim_device_refund(charge);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    /* A range that was unmapped while registered may have just been handed out again. */
    for (struct cg_sim_block *stale; (stale = cg_sim_block_overlapping(start, size));)
        cg_sim_block_destroy(stale);
    *out = cg_sim_block_add(space, origin, start, size);
    return CUDA_SUCCESS;
}

void cg_sim_block_destroy(struct cg_sim_block *block) {
    if (block->origin != CG_SIM_REGISTERED && block->origin != CG_SIM_MAPPED) {
        cg_sim_space_give_back(block->space, block->range.start, block->range.size);
        if (block->space == CG_SIM_DEVICE)
            cg_sim_device_refund(block->range.size);
    }
    cg_sim_range_remove(&blocks, &block->range);
    cg_sim_delete(block);
}

void cg_sim_block_destroy_all_of(CUcontext context) {
    uintptr_t from = 0;
    for (struct cg_sim_block *block; (block = cg_sim_block_overlapping(from, SIZE_MAX));) {
        from = cg_sim_range_end(&block->range);
        if (block->context == context)
            cg_sim_block_destroy(block);
    }
}

struct cg_sim_block *cg_sim_block_overlapping(uintptr_t start, size_t size) {
    return cg_sim_range_find(blocks, start, size);
}

bool cg_sim_block_covers(const struct cg_sim_block *block, uintptr_t start, size_t size) {
    while (!block->closed) {
        uintptr_t end = cg_sim_range_end(&block->range);
        if (size <= end - start)
            return true;
        const struct cg_sim_block *next = cg_sim_block_at(end);
        if (block->origin != CG_SIM_MAPPED || !next || next->origin != CG_SIM_MAPPED)
            return false;
        block = next;
    }
    return false;
}
