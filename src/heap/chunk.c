#include "heap/chunk.h"

#include "base/lock.h"
#include "memory/guard.h"

enum {
    SHARDS = 16,
    WORD_BITS = 64
};

struct cg_bin {
    _Alignas(64) struct cg_lock lock;
    struct cg_chunk *open; /* chunks with a slot to give */

    uint32_t era; /* chunks of an earlier one were abandoned half changed */
};

static struct cg_bin bins[SHARDS * CG_CLASSES];

/* Descriptors without memory, by the logarithm of their size, so that classes share them. */
static struct cg_chunk *spares[WORD_BITS];
static struct cg_lock spares_lock;

/* The heap's locks are not held across fork, where they could deadlock with stdio's or with another
 * library's handler. Instead the child gives up whatever a vanished holder left half changed. */
static void enter(struct cg_bin *bin) {
    if (cg_lock_ranked(&bin->lock, CG_RANK_HEAP_BIN))
        return;
    bin->open = NULL;
    bin->era++;
}

static bool is_open(const struct cg_chunk *chunk) {
    return chunk->idle_count || chunk->carved < chunk->slot_count;
}

static void link_locked(struct cg_chunk *chunk) {
    chunk->previous = NULL;
    chunk->next = chunk->bin->open;
    if (chunk->next)
        chunk->next->previous = chunk;
    chunk->bin->open = chunk;
}

static void unlink_locked(struct cg_chunk *chunk) {
    *(chunk->previous ? &chunk->previous->next : &chunk->bin->open) = chunk->next;
    if (chunk->next)
        chunk->next->previous = chunk->previous;
}

static size_t words_for(size_t bits) {
    return (bits + WORD_BITS - 1) / WORD_BITS;
}

static unsigned descriptor_bits(size_t slots) {
    size_t bytes = sizeof(struct cg_chunk) + (slots + 1 + words_for(slots)) * sizeof(uint64_t);
    return WORD_BITS - __builtin_clzl(bytes - 1);
}

static struct cg_chunk *take_descriptor(unsigned bits) {
    cg_lock(&spares_lock);
    struct cg_chunk *chunk = spares[bits];
    if (chunk)
        spares[bits] = chunk->next;
    cg_unlock(&spares_lock);
    /* With a line to spare, or the first records of all would share a few sets of the cache. */
    return chunk ? chunk
                 : (struct cg_chunk *)cg_span_make(CG_SPAN_CHUNK,
                                                   ((size_t)1 << bits) + CG_CACHE_LINE);
}

static void give_descriptor(struct cg_chunk *chunk, unsigned bits) {
    cg_lock(&spares_lock);
    chunk->next = spares[bits];
    atomic_signal_fence(memory_order_release);
    spares[bits] = chunk;
    cg_unlock(&spares_lock);
}

static void open_chunk_locked(struct cg_bin *bin, unsigned class_index) {
    const struct cg_class *class = &cg_classes[class_index];
    size_t count = (class->chunk_bytes - class->lead_bytes) / class->stride;
    struct cg_chunk *chunk = take_descriptor(descriptor_bits(count));
    if (!chunk)
        return;
    enum cg_pool pool =
        class_index < CG_SMALL_CLASSES ? CG_POOL_OF_SMALL_CHUNKS : CG_POOL_OF_CHUNKS;
    if (!cg_pool_take(pool, &chunk->plot, (struct cg_wish){.bytes = class->chunk_bytes})) {
        give_descriptor(chunk, descriptor_bits(count));
        return;
    }
    chunk->reciprocal = ((uint64_t)1 << CG_RECIPROCAL_BITS) / class->stride + 1;
    chunk->class = class;
    cg_spans_count_use(class->chunk_bytes, 0);
    chunk->bin = bin;
    chunk->era = bin->era;
    chunk->slot_count = count;
    chunk->idle_bits = (uint64_t *)&chunk->records[count + 1];
    chunk->first = chunk->plot.base + class->lead_bytes;
    cg_guard_fill(chunk->first - class->front_guard_bytes, class->front_guard_bytes);
    uintptr_t tag = class_index < CG_SMALL_CLASSES ? class_index + 1 : 0;
    cg_span_assign(chunk->plot.base, class->chunk_bytes,
                   (uintptr_t)chunk | tag << CG_ENTRY_CLASS_SHIFT);
    link_locked(chunk);
}

static void retire_locked(struct cg_chunk *chunk) {
    unlink_locked(chunk);
    size_t carved = atomic_exchange(&chunk->carved, 0);
    chunk->tenancy++;
    for (size_t i = 0; i < carved; i++)
        CG_STORE(chunk->records[i], 0);
    for (size_t word = 0; word < words_for(carved); word++)
        CG_STORE(*(cg_record *)&chunk->idle_bits[word], 0);
    chunk->idle_count = chunk->first_idle_word = 0;
    cg_spans_count_use(0, chunk->plot.bytes);
    cg_pool_give(&chunk->plot);
    give_descriptor(chunk, descriptor_bits(chunk->slot_count));
}

static struct cg_slot slot_of(struct cg_chunk *chunk, size_t index) {
    return (struct cg_slot){chunk->first + index * chunk->class->stride, &chunk->records[index]};
}

static size_t take_idle_locked(struct cg_chunk *chunk, struct cg_slot *slots, size_t wanted) {
    size_t count = cg_min(wanted, chunk->idle_count);
    size_t word = chunk->first_idle_word;
    for (size_t i = 0; i < count; i++) {
        while (!chunk->idle_bits[word])
            word++;
        slots[i] = slot_of(chunk, word * WORD_BITS + __builtin_ctzll(chunk->idle_bits[word]));
        chunk->idle_bits[word] &= chunk->idle_bits[word] - 1;
    }
    chunk->first_idle_word = word;
    chunk->idle_count -= count;
    return count;
}

static size_t carve_locked(struct cg_chunk *chunk, struct cg_slot *slots, size_t wanted) {
    const struct cg_class *class = chunk->class;
    size_t carved = chunk->carved;
    size_t count = cg_min(wanted, chunk->slot_count - carved);
    bool is_tiny = class->stride <= CG_TINY_MAX_STRIDE;
    if (is_tiny)
        cg_guard_fill(slot_of(chunk, carved).start, count * class->stride);
    for (size_t i = 0; i < count; i++) {
        slots[i] = slot_of(chunk, carved + i);

        if (is_tiny)
            continue;
        cg_guard_fill(slots[i].start, cg_filled_bytes(class, 0));
        cg_guard_fill(slots[i].start + class->stride - class->front_guard_bytes,
                      class->front_guard_bytes);
    }
    atomic_store_explicit(&chunk->carved, carved + count, memory_order_release);
    return count;
}

size_t cg_chunks_take(unsigned shard, unsigned class_index, struct cg_slot *slots, size_t wanted) {
    struct cg_bin *bin = &bins[shard % SHARDS * CG_CLASSES + class_index];
    size_t count = 0;
    enter(bin);
    if (!bin->open)
        open_chunk_locked(bin, class_index);
    while (count < wanted && bin->open) {
        struct cg_chunk *chunk = bin->open;
        count += chunk->idle_count ? take_idle_locked(chunk, slots + count, wanted - count)
                                   : carve_locked(chunk, slots + count, wanted - count);
        if (!is_open(chunk))
            unlink_locked(chunk);
    }
    cg_unlock(&bin->lock);
    return count;
}

/* True if the chunk went back to the pool. */
static bool give_locked(struct cg_chunk *chunk, size_t index) {
    uint64_t *word = &chunk->idle_bits[index / WORD_BITS];
    uint64_t bit = (uint64_t)1 << index % WORD_BITS;
    /* Two threads that free one block at the same instant both bring it here. */
    if (chunk->era != chunk->bin->era || index >= chunk->carved || *word & bit)
        return false;
    if (!is_open(chunk))
        link_locked(chunk);
    *word |= bit;
    chunk->first_idle_word = cg_min(chunk->first_idle_word, index / WORD_BITS);
    bool retires = ++chunk->idle_count == chunk->carved && (chunk->next || chunk->previous);
    if (retires)
        retire_locked(chunk);
    return retires;
}

void cg_chunks_give(const struct cg_slot *slots, size_t count) {
    struct cg_bin *entered = NULL;
    bool has_retired = false;
    for (size_t i = 0; i < count; i++) {
        struct cg_chunk *chunk = (struct cg_chunk *)cg_span_at(slots[i].start);
        if (chunk->span.kind != CG_SPAN_CHUNK)
            continue;
        if (!entered || chunk->bin != entered) {
            if (entered)
                cg_unlock(&entered->lock);
            entered = chunk->bin;
            enter(entered);
        }
        has_retired |= give_locked(chunk, slots[i].record - chunk->records);
    }
    if (entered)
        cg_unlock(&entered->lock);
    if (has_retired)
        cg_pools_trim(0);
}

void cg_chunks_trim(void) {
    for (struct cg_bin *bin = bins; bin < bins + CG_COUNT(bins); bin++) {
        enter(bin);
        if (bin->open && bin->open->idle_count == bin->open->carved)
            retire_locked(bin->open);
        cg_unlock(&bin->lock);
    }
}
