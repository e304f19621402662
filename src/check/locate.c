#include "check/locate.h"

#include "asan/asan.h"
#include "base/module.h"
#include "base/os.h"
#include "base/thread.h"
#include "canary/bounds.h"
#include "heap/heap.h"
#include "memory/cuda_block.h"

bool cg_locate_host(uintptr_t address, struct cg_block *block) {
    if (cg_heap_find(address, block)) {
        cg_heap_describe(block);
        return true;
    }
    const struct cg_cuda_block *record = cg_cuda_block_at(address);
    *block = (struct cg_block){0};
    if ((record && record->state != CG_CUDA_GONE) || !cg_is_readable(address))
        return false;
    if ((cg_asan_find(address, block) &&
         (block->space == CG_SPACE_HEAP || cg_block_holds(block, address))) ||
        cg_bounds_describe(address, block))
        return true;

    struct cg_module module;
    *block = (struct cg_block){.start = address, .space = CG_SPACE_MAPPING};
    if (cg_thread_owning(address))
        block->space = CG_SPACE_STACK;
    else if (cg_module_of(address, &module))
        block->space = CG_SPACE_GLOBAL;
    return !record || block->space != CG_SPACE_MAPPING;
}

void cg_locate_any(uintptr_t address, struct cg_block *block) {
    const struct cg_cuda_block *record = cg_cuda_block_at(address);
    if (!cg_locate_host(address, block) && record)
        *block = record->block;
}
