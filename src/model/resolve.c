#include "model/resolve.h"

#include "asan/asan.h"
#include "canary/bounds.h"
#include "heap/heap.h"
#include "model/declared.h"
#include "model/services.h"
#include "os/module.h"
#include "os/os.h"
#include "os/thread.h"

bool cg_resolve_quickly(uintptr_t address, struct cg_place *place) {
    struct cg_cuda_block *registered = cg_registered_block_in(address, 1);
    *place = (struct cg_place){0};
    cg_declared_find(address, &place->declared);
    if (registered && registered->state == CG_CUDA_LIVE)
        place->registered = registered;
    if (cg_heap_owns(address)) {
        if (!cg_heap_find(address, &place->block))
            place->block = (struct cg_block){0};
        return place->block.space;
    }
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    *(record && record->state == CG_CUDA_GONE ? &place->former : &place->record) = record;
    if (place->record)
        place->block = record->block;
    return place->record;
}

static struct cg_block readable_block_at(uintptr_t address) {
    struct cg_block block = {0};
    if ((cg_asan_find(address, &block) &&
         (block.space == CG_SPACE_HEAP || cg_block_holds(&block, address))) ||
        cg_bounds_describe(address, &block))
        return block;
    struct cg_module module;
    block = (struct cg_block){.start = address, .space = CG_SPACE_MAPPING};
    if (cg_thread_owning(address))
        block.space = CG_SPACE_STACK;
    else if (cg_module_of(address, &module))
        block.space = CG_SPACE_GLOBAL;
    return block;
}

bool cg_resolve(uintptr_t address, struct cg_place *place) {
    if (cg_resolve_quickly(address, place))
        return true;
    if (cg_is_readable(address))
        place->block = readable_block_at(address);
    if (place->former && (!place->block.space || place->block.space == CG_SPACE_MAPPING)) {
        place->record = place->former;
        place->block = place->former->block;
    }
    return place->block.space;
}

struct cg_page_trap *cg_page_trap_near(uintptr_t address) {
    struct cg_cuda_block *registered = cg_registered_block_in(address, 1);
    if (registered && registered->state != CG_CUDA_GONE && registered->trap.end)
        return &registered->trap;
    if (cg_heap_owns(address))
        return cg_heap_trap_near(address);
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    return record && record->state != CG_CUDA_GONE ? &record->trap : NULL;
}

bool cg_is_still_gone(const struct cg_cuda_block *former, uintptr_t address) {
    if (cg_is_readable(address))
        return false;
    struct cg_pointer_facts facts = cg_services->describe(address);
    /* A pool keeps freed memory mapped, and hands it out only through calls that cuguard sees. */
    return !facts.space || (former->kind == CG_CUDA_POOLED && facts.is_pooled);
}

void cg_side_locate(struct cg_side *side) {
    uintptr_t start = side->extent.start;
    struct cg_place place;
    if (!side->claim)
        return;
    cg_resolve_quickly(start, &place);
    side->record = place.record;
    side->space = place.block.space;
    if (!side->space)
        side->space = cg_thread_owning(start) ? CG_SPACE_STACK : cg_services->describe(start).space;
    if (!side->space)
        side->space = CG_SPACE_MAPPING;
}

struct cg_cuda_block *cg_side_pinning(const struct cg_side *side) {
    if (!cg_side_is_on_host(side))
        return NULL;
    struct cg_cuda_block *record =
        side->record ? side->record : cg_registered_block_in(side->extent.start, 1);
    return record && record->state == CG_CUDA_LIVE ? record : NULL;
}
