#include "heap/cache.h"

#include "heap/quarantine.h"
#include "heap/slots.h"
#include "memory/guard.h"

enum {
    DEFAULT_QUARANTINE = 8 * CG_MIB, /* the heap's half of quarantine_mb */
    LARGEST_QUARANTINE = 64 * CG_MIB,
    FEWEST_SHARES = 4,
    HOT_FREES = 300,
    SHORT_QUEUE_BYTES = 128 * CG_KIB,
    PREFETCHED_BYTES = 256,
    RING_WAIT = 32,
    RING_BATCH = 32,
    STACK_BATCH_BYTES = 4 * CG_KIB,
    MOST_READY_BYTES = 512 * CG_KIB
};

CG_THREAD_LOCAL struct cg_cache *cg_this_cache;
_Atomic uint32_t cg_ring_wait = RING_WAIT;
_Atomic size_t cg_quarantine_bytes = DEFAULT_QUARANTINE;
static _Atomic unsigned cache_count;

void cg_heap_set_quarantine(size_t bytes) {
    cg_quarantine_bytes = cg_min(bytes, LARGEST_QUARANTINE);
    cg_ring_wait = !bytes ? 0 : bytes > DEFAULT_QUARANTINE ? 2 * RING_WAIT : RING_WAIT;
}

CG_INLINE struct cg_cache *own_cache(void) {
    struct cg_cache *cache = cg_thread_storage(CG_SLOT_HEAP, sizeof *cache);
    if (cache && !cache->shard)
        cache->shard = ++cache_count;
    cg_this_cache = cg_fills_with_nan() ? NULL : cache;
    return cache;
}

static unsigned class_index_of(const struct cg_slot *slot) {
    const struct cg_span *span = cg_span_at(slot->start);
    return span->kind == CG_SPAN_CHUNK ? ((const struct cg_chunk *)span)->class_index : CG_NO_CLASS;
}

/* The observer may allocate, so the cache must be in order by now. */
static void verify_idle(unsigned class_index, const struct cg_slot *slot, cg_site site) {
    if (!cg_guard_is_whole(slot->start, cg_classes[class_index].filled_bytes))
        cg_slots_verify(slot, site);
}

static bool take_from_ring(struct cg_cache *cache, unsigned class_index, struct cg_slot *slot) {
    struct cg_ring *ring = &cache->rings[class_index];
    struct cg_slot *slots = cache->ring_slots[class_index];
    if (ring->head == ring->ready_end) {
        struct cg_slot batch[RING_BATCH];
        size_t count = cg_chunks_take(cache->shard, class_index, batch, RING_BATCH);
        if (!count)
            return false;
        for (size_t i = 0; i < count; i++)
            slots[(ring->head - count + i) % CG_RING_SLOTS] = batch[i];
        cg_cache_publish();
        ring->head -= count;
    }
    *slot = slots[ring->head++ % CG_RING_SLOTS];
    return true;
}

static bool take_from_stack(struct cg_cache *cache, unsigned class_index, struct cg_slot *slot) {
    size_t stride = cg_classes[class_index].stride;
    uint8_t *count = &cache->ready_counts[class_index];
    struct cg_slot *slots = cache->ready[class_index];
    if (!*count) {
        struct cg_slot batch[CG_STACK_SLOTS];
        size_t taken = cg_chunks_take(cache->shard, class_index, batch,
                                      cg_min(STACK_BATCH_BYTES / stride + 1, CG_STACK_SLOTS));
        if (!taken)
            return false;
        cache->ready_bytes += taken * stride;
        for (size_t i = 0; i < taken; i++)
            slots[i] = batch[taken - 1 - i];
        cg_cache_publish();
        *count = taken;
    }
    cache->ready_bytes -= stride;
    *slot = slots[--*count];
    return true;
}

bool cg_cache_take(unsigned class_index, struct cg_slot *slot, cg_site site) {
    struct cg_cache *cache = own_cache();
    if (!cache)
        return cg_chunks_take(0, class_index, slot, 1);
    if (class_index >= CG_TINY_CLASSES)
        return take_from_stack(cache, class_index, slot);
    if (!take_from_ring(cache, class_index, slot))
        return false;
    verify_idle(class_index, slot, site);
    return true;
}

static void put_in_ring(struct cg_cache *cache, unsigned class_index, struct cg_slot slot,
                        cg_site site) {
    struct cg_ring *ring = &cache->rings[class_index];
    struct cg_slot batch[RING_BATCH];
    size_t count = 0;
    if (cg_ring_is_full(ring))
        while (count < RING_BATCH)
            batch[count++] = cache->ring_slots[class_index][ring->head++ % CG_RING_SLOTS];
    cg_ring_push(cache, class_index, slot);
    for (size_t i = 0; i < count; i++)
        verify_idle(class_index, &batch[i], site);
    cg_chunks_give(batch, count);
}

static void make_ready(struct cg_cache *cache, unsigned class_index, struct cg_slot slot) {
    size_t stride = cg_classes[class_index].stride;
    uint8_t *count = &cache->ready_counts[class_index];
    while (*count == CG_STACK_SLOTS) {
        *count = CG_STACK_SLOTS / 2;
        cache->ready_bytes -= *count * stride;
        cg_chunks_give(&cache->ready[class_index][*count], *count);
    }
    if (*count && cache->ready_bytes + stride > MOST_READY_BYTES) {
        cg_chunks_give(&slot, 1);
        return;
    }
    cache->ready[class_index][*count] = slot;
    cg_cache_publish();
    ++*count;
    cache->ready_bytes += stride;
}

/* It has lain untouched for long, and is next to be verified. A stale entry does no harm. */
static void prefetch_oldest(const struct cg_queue *queue) {
    uintptr_t start = queue->slots[queue->head % CG_WAITING_SLOTS].start;
    for (size_t at = 0; at <= PREFETCHED_BYTES; at += CG_CACHE_LINE)
        __builtin_prefetch((void *)(start + at));
}

static void release_oldest(struct cg_cache *cache, struct cg_queue *queue, cg_site site) {
    struct cg_slot slot = queue->slots[queue->head++ % CG_WAITING_SLOTS];
    unsigned class_index = class_index_of(&slot);
    if (class_index == CG_NO_CLASS)
        return;
    queue->bytes -= cg_classes[class_index].stride;
    verify_idle(class_index, &slot, site);
    prefetch_oldest(queue);
    make_ready(cache, class_index, slot);
}

/* Counts this free. Whoever asks for more than the default quarantine, or none, gets just that. */
static bool is_hot(struct cg_cache *cache, cg_site site) {
    struct cg_free_count *count = &cache->free_counts[cg_hash_bits(site, CG_FREE_COUNT_BITS)];
    if (count->site != site)
        *count = (struct cg_free_count){.site = site};
    if (count->frees < HOT_FREES) {
        count->frees++;
        return false;
    }
    size_t bytes = cg_quarantine_bytes;
    return site && bytes && bytes <= DEFAULT_QUARANTINE;
}

/* Frees into either queue age both, so no slot waits unverified while the other queue turns. */
static bool is_overdue(const struct cg_cache *cache, const struct cg_queue *queue) {
    return queue->head != queue->tail &&
           cache->queued_count - queue->arrivals[queue->head % CG_WAITING_SLOTS] >=
               CG_WAITING_SLOTS;
}

static void put_in_queue(struct cg_cache *cache, unsigned class_index, struct cg_slot slot,
                         cg_site site) {
    bool is_short = is_hot(cache, site);
    struct cg_queue *queue = is_short ? &cache->short_queue : &cache->long_queue;
    struct cg_queue *other = is_short ? &cache->long_queue : &cache->short_queue;
    while (is_overdue(cache, other))
        release_oldest(cache, other, site);
    while (is_overdue(cache, queue))
        release_oldest(cache, queue, site);
    queue->arrivals[queue->tail % CG_WAITING_SLOTS] = cache->queued_count++;
    queue->slots[queue->tail % CG_WAITING_SLOTS] = slot;
    queue->bytes += cg_classes[class_index].stride;
    cg_cache_publish();
    queue->tail++;
    size_t share_bytes =
        is_short ? SHORT_QUEUE_BYTES : cg_quarantine_bytes / 2 / cg_max(cache_count, FEWEST_SHARES);
    while (queue->head != queue->tail &&
           cg_quarantine_is_over(queue->tail - queue->head, queue->bytes, share_bytes))
        release_oldest(cache, queue, site);
}

void cg_cache_put(unsigned class_index, struct cg_slot slot, cg_site site) {
    struct cg_cache *cache = own_cache();
    if (!cache)
        cg_chunks_give(&slot, 1);
    else if (class_index < CG_TINY_CLASSES)
        put_in_ring(cache, class_index, slot, site);
    else
        put_in_queue(cache, class_index, slot, site);
}
