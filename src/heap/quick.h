/* The common case, for entry points to inline: a small block, a hot return address and no damage.
 * NULL or false, with nothing changed, leaves the work to alloc.h. */
#pragma once

#include "heap/cache.h"
#include "heap/sites.h"
#include "heap/small.h"

CG_INLINE void *cg_quick_alloc(size_t size, uintptr_t pc, enum cg_heap_family family) {
    struct cg_cache *cache = cg_this_cache;
    if (CG_UNLIKELY(size > CG_SMALL_MAX_SIZE || !cache))
        return NULL;
    unsigned class_index = cg_small_class_for(size);
    unsigned count = cache->ready_counts[class_index];
    cg_site site = cg_site_if_hot(pc, family);
    if (CG_UNLIKELY(!count || !site))
        return NULL;
    struct cg_slot slot = cache->ready[class_index][count - 1];
    /* The slot may have left the processor's cache, so it is only written: a load would wait. For
     * the same reason its record's turn is drawn, not counted on. */
    cg_small_write_back_guard(slot.start, cg_small_stride(class_index));
    cache->ready_counts[class_index] = count - 1;
    uint32_t frees = cache->rings[0].tail + cache->rings[1].tail + cache->rings[2].tail;
    cg_record_store(slot.record, cg_record_live(cg_hash_bits(frees, 63) << 1, size, site));
    if (!slot.start)
        __builtin_unreachable();
    return (void *)slot.start;
}

CG_INLINE bool cg_quick_release(struct cg_cache *cache, enum cg_small_kind kind,
                                unsigned class_index, struct cg_slot slot, uint64_t freed) {
    cg_small_fill(kind, slot.start, cg_small_stride(class_index));
    cg_record_store(slot.record, freed | (kind == CG_NOT_TINY ? CG_RECORD_BRIEF : 0));
    return cg_ring_turn(cache, kind, class_index, slot);
}

CG_INLINE bool cg_quick_free(void *pointer, uintptr_t pc, enum cg_heap_family family) {
    uintptr_t address = (uintptr_t)pointer;
    uintptr_t entry = cg_span_entry_at(address);
    unsigned class_index = (entry >> CG_ENTRY_CLASS_SHIFT) - 1;
    struct cg_cache *cache = cg_this_cache;
    if (CG_UNLIKELY(class_index >= CG_SMALL_CLASSES || !cache))
        return false;
    /* Such a chunk is one granule, and its first stride holds no slot. */
    size_t stride = cg_small_stride(class_index);
    size_t offset = address % CG_GRANULE_BYTES;
    size_t number = offset * cache->reciprocals[class_index] >> 32;
    cg_record *record =
        (cg_record *)((uintptr_t)cg_span_in(entry) + offsetof(struct cg_chunk, none)) + number;
    uint64_t live = cg_record_load(record);
    size_t size = cg_record_size(live);
    cg_site site = cg_site_if_hot(pc, family);
    if (CG_UNLIKELY(number * stride != offset || !site ||
                    (live & CG_RECORD_FLAGS) != CG_RECORD_LIVE))
        return false;
    uint64_t freed = cg_record_freed(live, site);
    const struct cg_slot slot = {address, record};
    if (cg_small_kind_of(stride) == CG_NOT_TINY)
        return CG_LIKELY(stride - size <= CG_SMALL_END_BYTES &&
                         cg_small_guards_are_whole(address, stride, size)) &&
               cg_quick_release(cache, CG_NOT_TINY, class_index, slot, freed);
    if (CG_UNLIKELY(stride - size > CG_TINY_END_BYTES ||
                    !cg_tiny_guards_are_whole(address, stride, size)))
        return false;
    return cg_small_kind_of(stride) == CG_TINY_BEYOND
               ? cg_quick_release(cache, CG_TINY_BEYOND, class_index, slot, freed)
               : cg_quick_release(cache, CG_TINY_TO_A_LINE, class_index, slot, freed);
}
