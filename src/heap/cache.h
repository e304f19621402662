/* Each thread's slots: those it freed lately, in quarantine, and those ready for its next blocks.
 * A slot that leaves the quarantine is verified. */
#pragma once

#include "heap/chunk.h"
#include "os/thread.h"

enum {
    CG_RING_SLOTS = 128,
    CG_STACK_SLOTS = 8,
    CG_WAITING_SLOTS = 256,
    CG_FREE_COUNT_BITS = 6
};

/* For a tiny class, one queue is both: [head, ready_end) is ready, [ready_end, tail) waits. The
 * wait is short, since a longer one would push the program's data out of the processor's cache. */
struct cg_ring {
    uint32_t head, ready_end, tail;
};

struct cg_queue {
    uint32_t head, tail;
    size_t bytes;
    struct cg_slot slots[CG_WAITING_SLOTS];
    uint32_t arrivals[CG_WAITING_SLOTS]; /* the value of queued_count then */
};

struct cg_free_count {
    cg_site site;
    uint32_t frees;
};

struct cg_cache {
    struct cg_ring rings[CG_TINY_CLASSES];
    unsigned shard; /* from 1 */
    struct cg_slot ring_slots[CG_TINY_CLASSES][CG_RING_SLOTS];

    /* The other classes share two queues, and each has a stack of ready slots. What a hot stack
     * frees waits in the short queue, so that a loop's buffers stay in the processor's cache and
     * leave the long queue to others. */
    size_t ready_bytes;
    uint32_t queued_count;
    uint8_t ready_counts[CG_CLASSES];
    struct cg_free_count free_counts[1 << CG_FREE_COUNT_BITS];
    struct cg_queue long_queue, short_queue;
    struct cg_slot ready[CG_CLASSES][CG_STACK_SLOTS];
};

extern CG_HIDDEN _Atomic uint32_t cg_ring_wait; /* in frees of the same class */

/* This thread's, for the quick paths. NULL if it has none yet, and with fill=nan, since they write
 * no NaN. */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_cache *cg_this_cache;

/* Stands between writing a slot and counting it. A signal handler may call exit at any instruction,
 * and the destructors that then allocate must not be given a stale slot. */
CG_INLINE void cg_cache_publish(void) {
    atomic_signal_fence(memory_order_release);
}

CG_INLINE bool cg_ring_is_full(const struct cg_ring *ring) {
    return ring->tail - ring->head == CG_RING_SLOTS;
}

CG_INLINE void cg_ring_push(struct cg_cache *cache, unsigned class_index, struct cg_slot slot) {
    struct cg_ring *ring = &cache->rings[class_index];
    uint32_t tail = ring->tail;
    cache->ring_slots[class_index][tail % CG_RING_SLOTS] = slot;
    cg_cache_publish();
    ring->tail = tail + 1;
    ring->ready_end +=
        tail - ring->ready_end >= atomic_load_explicit(&cg_ring_wait, memory_order_relaxed);
}

/* False if memory ran out. */
bool cg_cache_take(unsigned class_index, struct cg_slot *slot, cg_site site);
/* Takes a slot whose block was just freed. */
void cg_cache_put(unsigned class_index, struct cg_slot slot, cg_site site);
