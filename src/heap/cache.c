#include "heap/cache.h"

#include "base/lock.h"
#include "heap/sites.h"
#include "heap/slots.h"
#include "memory/guard.h"
#include "os/os.h"

enum {
    LARGEST_QUARANTINE = 64 * CG_MIB,
    SHARDS = 16,
    FEWEST_SHARES = 4,
    SHORT_QUEUE_BYTES = 128 * CG_KIB,
    FREES_A_LOOK = 16,
    RING_WAIT = 24,
    CALLS_BEFORE_CACHE = 256,
    READY_BYTES_A_CLASS = 16 * CG_KIB,
    FEWEST_READY = 8,
    MOST_READY_BYTES = 512 * CG_KIB /* of the classes that are not small */
};

CG_THREAD_LOCAL struct cg_cache *cg_this_cache;

static struct shard {
    _Alignas(64) struct cg_lock lock;
    struct cg_queue long_queue;
} shards[SHARDS];

static CG_THREAD_LOCAL unsigned own_calls;

void cg_heap_set_quarantine(size_t bytes) {
    cg_quarantine_bytes = cg_min(bytes, LARGEST_QUARANTINE);
}

/* A thread that takes over a record takes over its chunks too. */
static unsigned own_shard(void) {
    const struct cg_thread *self = cg_thread_self();
    return self ? self->index % SHARDS : 0;
}

static size_t long_queue_share(void) {
    const struct cg_thread *newest = cg_threads();
    return cg_quarantine_bytes / 2 /
           cg_min(cg_max(newest ? newest->index + 1 : 0, FEWEST_SHARES), SHARDS);
}

static void prepare(struct cg_cache *cache) {
    for (unsigned i = 0; i < CG_SMALL_CLASSES; i++)
        cache->reciprocals[i] = UINT32_MAX / cg_small_stride(i) + 1;
    for (unsigned i = 0; i < CG_CLASSES; i++)
        cache->most_ready[i] = cg_min(
            cg_max(READY_BYTES_A_CLASS / cg_classes[i].stride, FEWEST_READY), CG_READY_SLOTS);
}

static struct cg_cache *own_cache(void) {
    if (own_calls < CALLS_BEFORE_CACHE && !cg_thread_storage_if_made(CG_SLOT_HEAP)) {
        own_calls++;
        return NULL;
    }
    struct cg_cache *cache = cg_thread_storage(CG_SLOT_HEAP, cg_align_up(sizeof *cache, 64));
    if (!cache)
        return NULL;
    if (!cache->most_ready[CG_CLASSES - 1])
        prepare(cache);
    size_t bytes = cg_quarantine_bytes;
    cache->wait = !bytes ? 0 : bytes > CG_DEFAULT_QUARANTINE ? 2 * RING_WAIT : RING_WAIT;
    cg_this_cache = cg_fills_with_nan() ? NULL : cache;
    return cache;
}

/* The observer may allocate, so the cache must be in order by now. */
static void verify_idle(const struct cg_class *class, const struct cg_slot *slot, cg_site site) {
    if (!cg_guard_is_whole(slot->start, cg_filled_bytes(class, cg_record_load(slot->record))))
        cg_slots_verify(slot->start, site);
}

static size_t counted_bytes(unsigned class_index) {
    return class_index < CG_SMALL_CLASSES ? 0 : cg_classes[class_index].stride;
}

static void give_back_ready(struct cg_cache *cache, unsigned class_index, size_t count) {
    struct cg_slot batch[CG_READY_SLOTS];
    for (size_t i = 0; i < count; i++)
        batch[i] = cache->ready[class_index][--cache->ready_counts[class_index]];
    cache->ready_bytes -= count * counted_bytes(class_index);

    cg_chunks_give(batch, count);
}

bool cg_cache_spill(struct cg_cache *cache, unsigned class_index, struct cg_slot slot) {
    CG_KEEP_ERRNO;
    give_back_ready(cache, class_index, cache->most_ready[class_index] / 2);
    return cg_cache_make_ready(cache, class_index, slot);
}

bool cg_cache_take_damaged(struct cg_cache *cache, unsigned class_index, struct cg_slot slot) {
    cg_slots_verify(slot.start, 0);
    return cg_cache_make_ready(cache, class_index, slot);
}

/* In reverse, so that blocks are handed out in order of address. */
static void refill(struct cg_cache *cache, unsigned class_index) {
    struct cg_slot batch[CG_READY_SLOTS];
    size_t wanted = class_index < CG_SMALL_CLASSES ? cache->most_ready[class_index] / 2 : 1;
    size_t count = cg_chunks_take(own_shard(), class_index, batch, wanted);
    for (size_t i = 0; i < count; i++)
        cache->ready[class_index][i] = batch[count - 1 - i];
    cg_cache_publish();
    cache->ready_counts[class_index] = count;
    cache->ready_bytes += count * counted_bytes(class_index);
}

bool cg_cache_take(unsigned class_index, struct cg_slot *slot, cg_site site) {
    struct cg_cache *cache = own_cache();
    if (!cache || !cache->ready_counts[class_index])
        cg_pools_trim(0); /* first, since a hook that it runs may fill the cache */
    if (cache && !cache->ready_counts[class_index])
        refill(cache, class_index);
    if (cache && cache->ready_counts[class_index]) {
        *slot = cache->ready[class_index][--cache->ready_counts[class_index]];
        cache->ready_bytes -= counted_bytes(class_index);
    } else if (!cg_chunks_take(own_shard(), class_index, slot, 1)) {
        return false;
    }
    if (!cg_classes[class_index].is_paged)
        verify_idle(&cg_classes[class_index], slot, site);
    return true;
}

/* Returns its class; NULL if two threads freed the block at one instant, and its chunk has gone. */
static const struct cg_class *leave_queue(struct cg_waiting waiting, struct cg_slot *slot,
                                          cg_site site) {
    const struct cg_span *span = cg_span_at(waiting.start);
    const struct cg_class *class =
        span->kind == CG_SPAN_CHUNK ? ((const struct cg_chunk *)span)->class : NULL;
    *slot = (struct cg_slot){waiting.start, waiting.record};
    if (class)
        verify_idle(class, slot, site);
    return class;
}

static void drain_short_queue(struct cg_cache *cache, size_t share_bytes, cg_site site) {
    struct cg_slot slot;
    for (struct cg_waiting oldest; cg_queue_take_due(&cache->short_queue, share_bytes, &oldest);) {
        const struct cg_class *class = leave_queue(oldest, &slot, site);
        if (!class || cache->ready_bytes + oldest.bytes > MOST_READY_BYTES) {
            cg_chunks_give(&slot, 1);
            continue;
        }
        cache->ready_bytes += oldest.bytes;
        cg_cache_make_ready(cache, class - cg_classes, slot);
    }
}

/* Unlocks the shard. */
static void drain_long_queue_locked(struct shard *shard, size_t share_bytes, cg_site site) {
    struct cg_slot slot;
    for (struct cg_waiting oldest; cg_queue_take_due(&shard->long_queue, share_bytes, &oldest);) {
        cg_unlock(&shard->lock);
        leave_queue(oldest, &slot, site);
        cg_chunks_give(&slot, 1);
        cg_lock(&shard->lock);
    }
    cg_unlock(&shard->lock);
}

static void verify_next_waiting(cg_site site) {
    struct shard *shard = &shards[own_shard()];
    struct cg_waiting next;
    cg_lock(&shard->lock);
    bool is_any = cg_queue_show_next(&shard->long_queue, &next);
    cg_unlock(&shard->lock);
    if (is_any)
        cg_slots_verify(next.start, site);
}

void cg_cache_put(unsigned class_index, struct cg_slot slot, cg_site site) {
    struct cg_cache *cache = own_cache();
    const struct cg_waiting freed = {slot.start, slot.record, cg_classes[class_index].stride};
    size_t bytes = cg_quarantine_bytes;
    bool is_busy = cg_site_counts_free(site) && cache;
    if (is_busy && class_index < CG_SMALL_CLASSES) {
        cg_ring_turn(cache, cg_small_kind_of(freed.bytes), class_index, slot);
    } else if (is_busy && bytes <= CG_DEFAULT_QUARANTINE) { /* whoever asks for more gets it */
        cg_queue_put(&cache->short_queue, freed);
        drain_short_queue(cache, cg_min(bytes, SHORT_QUEUE_BYTES), site);
        if (cache->short_queue.tail % FREES_A_LOOK == 0)
            verify_next_waiting(site);
    } else {
        struct shard *shard = &shards[own_shard()];
        cg_lock(&shard->lock);
        cg_queue_put(&shard->long_queue, freed);
        drain_long_queue_locked(shard, long_queue_share(), site);
    }
}

void cg_caches_trim(void) {
    struct cg_cache *cache = cg_thread_storage_if_made(CG_SLOT_HEAP);
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        cg_lock(&shard->lock);
        drain_long_queue_locked(shard, 0, 0);
    }
    if (!cache)
        return;
    drain_short_queue(cache, 0, 0);
    for (enum cg_small_kind kind = 0; kind < CG_SMALL_KINDS; kind++)
        while (cache->rings[kind].head != cache->rings[kind].tail)
            cg_ring_release(cache, kind);
    for (unsigned i = 0; i < CG_CLASSES; i++)
        give_back_ready(cache, i, cache->ready_counts[i]);
}
