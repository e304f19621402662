/* The common case, for entry points to inline: a tiny block, a hot return address and no damage.
 * NULL or false, with nothing changed, leaves the work to alloc.h. */
#pragma once

#include "heap/cache.h"
#include "heap/sites.h"
#include "heap/tiny.h"

/* A ready tiny slot holds the pattern throughout, so it has its guards already. */
CG_INLINE void *cg_quick_alloc(size_t size, uintptr_t pc) {
    struct cg_cache *cache = cg_this_cache;
    if (CG_UNLIKELY(size > CG_TINY_MAX_SIZE || !cache))
        return NULL;
    unsigned class_index = cg_tiny_class_for(size);
    struct cg_ring *ring = &cache->rings[class_index];
    uint32_t head = ring->head;
    cg_site site = cg_site_if_hot(pc);
    if (CG_UNLIKELY(head == ring->ready_end || !site))
        return NULL;
    struct cg_slot slot = cache->ring_slots[class_index][head % CG_RING_SLOTS];
    if (CG_UNLIKELY(!cg_tiny_is_filled(slot.start, CG_TINY_MIN_STRIDE + (size_t)class_index * 16)))
        return NULL;
    ring->head = head + 1;
    __builtin_prefetch((void *)cache->ring_slots[class_index][(head + 1) % CG_RING_SLOTS].start);
    cg_record_store(slot.record, cg_record_live(cg_record_load(slot.record), size, site));
    if (!slot.start)
        __builtin_unreachable();
    return (void *)slot.start;
}

CG_INLINE bool cg_quick_free(void *pointer, uintptr_t pc) {
    uintptr_t address = (uintptr_t)pointer;
    struct cg_span *span = cg_span_at(address);
    if (CG_UNLIKELY(!span || span->kind != CG_SPAN_CHUNK))
        return false;
    struct cg_chunk *chunk = (struct cg_chunk *)span;
    unsigned class_index = chunk->class_index;
    struct cg_cache *cache = cg_this_cache;
    if (CG_UNLIKELY(class_index >= CG_TINY_CLASSES || !cache))
        return false;
    cg_record *record = cg_chunk_record_at(chunk, address);
    cg_site site = cg_site_if_hot(pc);
    if (CG_UNLIKELY(!record || !site || cg_ring_is_full(&cache->rings[class_index])))
        return false;
    uint64_t live = cg_record_load(record);
    size_t size = cg_record_size(live);
    size_t stride = chunk->stride;
    if (CG_UNLIKELY((live & CG_RECORD_FLAGS) != CG_RECORD_LIVE ||
                    stride - size > CG_TINY_END_BYTES ||
                    !cg_tiny_guards_are_whole(address, stride, size)))
        return false;
    cg_tiny_fill(address, stride);
    cg_record_store(record, cg_record_freed(live, site));
    cg_ring_push(cache, class_index, (struct cg_slot){address, record});
    return true;
}
