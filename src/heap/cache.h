/* The way of a slot from its block's release to its next block: through a queue, where it is
 * verified as it leaves, and back to its chunk or to its thread's cache. A thread gets a cache only
 * once it has shown itself to be busy. */
#pragma once

#include "heap/quarantine.h"
#include "heap/small.h"
#include "os/thread.h"

enum {
    CG_RING_SLOTS = 64,
    CG_READY_SLOTS = 32
};

struct cg_cache {
    /* The short queues of the small classes. With one for each kind, the slot that leaves takes the
     * same branches as the one that came. */
    struct cg_ring {
        uint32_t head, tail;
    } rings[CG_SMALL_KINDS];
    uint32_t wait; /* in frees */

    uint8_t ready_counts[CG_CLASSES], most_ready[CG_CLASSES];
    uint8_t ring_classes[CG_SMALL_KINDS][CG_RING_SLOTS];
    uint32_t reciprocals[CG_SMALL_CLASSES]; /* of the strides, times 2^32; here to share a page */
    _Alignas(sizeof(struct cg_slot)) struct cg_slot ring_slots[CG_SMALL_KINDS][CG_RING_SLOTS];
    /* One more than is used, or all would start in the same few sets of the processor's cache. */
    struct cg_slot ready[CG_CLASSES][CG_READY_SLOTS + 1];

    /* For the other classes. */
    size_t ready_bytes;
    struct cg_queue short_queue;
};

/* This thread's, for the quick paths. NULL if it has none yet, and with fill=nan, since they write
 * no NaN. */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_cache *cg_this_cache;

/* Stands between writing a slot and counting it. A signal handler may call exit at any instruction,
 * and the destructors that then allocate must not be given a stale slot. */
CG_INLINE void cg_cache_publish(void) {
    atomic_signal_fence(memory_order_release);
}

/* Both are always true, so that a quick path can end in them. */
bool cg_cache_spill(struct cg_cache *cache, unsigned class_index, struct cg_slot slot);
bool cg_cache_take_damaged(struct cg_cache *cache, unsigned class_index, struct cg_slot slot);

CG_INLINE bool cg_cache_make_ready(struct cg_cache *cache, unsigned class_index,
                                   struct cg_slot slot) {
    unsigned count = cache->ready_counts[class_index];
    if (CG_UNLIKELY(count >= cache->most_ready[class_index]))
        return cg_cache_spill(cache, class_index, slot);
    cache->ready[class_index][count] = slot;
    cg_cache_publish();
    cache->ready_counts[class_index] = count + 1;
    return true;
}

CG_INLINE bool cg_ring_release(struct cg_cache *cache, enum cg_small_kind kind) {
    uint32_t at = cache->rings[kind].head++ % CG_RING_SLOTS;
    cg_cache_publish();
    unsigned class_index = cache->ring_classes[kind][at];
    struct cg_slot slot = cache->ring_slots[kind][at];
    if (CG_UNLIKELY(!cg_small_is_filled(kind, slot.start, cg_small_stride(class_index))))
        return cg_cache_take_damaged(cache, class_index, slot);
    return cg_cache_make_ready(cache, class_index, slot);
}

CG_INLINE bool cg_ring_turn(struct cg_cache *cache, enum cg_small_kind kind, unsigned class_index,
                            struct cg_slot slot) {
    struct cg_ring *ring = &cache->rings[kind];
    uint32_t tail = ring->tail;
    cache->ring_slots[kind][tail % CG_RING_SLOTS] = slot;
    cache->ring_classes[kind][tail % CG_RING_SLOTS] = class_index;
    cg_cache_publish();
    ring->tail = tail + 1;
    return CG_UNLIKELY(tail - ring->head < cache->wait) || cg_ring_release(cache, kind);
}

/* False if memory ran out. */
bool cg_cache_take(unsigned class_index, struct cg_slot *slot, cg_site site);
/* Takes a slot whose block was just freed. */
void cg_cache_put(unsigned class_index, struct cg_slot slot, cg_site site);
/* Empties the long queues, and this thread's cache. */
void cg_caches_trim(void);
