#include "heap/chunk.h"

#include "base/lock.h"
#include "memory/guard.h"
#include "os/os.h"

enum {
    SHARDS = 16,
    MOST_IDLE_PLOTS = 64,
    WORD_BITS = 64
};

struct cg_bin {
    _Alignas(64) struct cg_lock lock;
    struct cg_chunk *open;  /* chunks with a slot to give */
    struct cg_chunk *spare; /* descriptors without memory */
    uint32_t era;           /* chunks of an earlier one were abandoned half changed */
};

static struct cg_bin bins[SHARDS][CG_CLASSES];

/* The heap's locks are not held across fork, where they could deadlock with stdio's or with another
 * library's handler. Instead the child gives up whatever a vanished holder left half changed. */
static void enter(struct cg_bin *bin) {
    if (cg_lock_ranked(&bin->lock, CG_RANK_HEAP_BIN))
        return;
    bin->open = bin->spare = NULL;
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

static struct cg_chunk *make_descriptor(struct cg_bin *bin, unsigned class_index) {
    const struct cg_class *class = &cg_classes[class_index];
    size_t count = (CG_CHUNK_BYTES - class->lead_bytes) / class->stride;
    struct cg_chunk *chunk = (struct cg_chunk *)cg_span_make(
        CG_SPAN_CHUNK, sizeof *chunk + (count + words_for(count)) * sizeof(uint64_t));
    if (!chunk)
        return NULL;
    chunk->reciprocal = ((uint64_t)1 << CG_RECIPROCAL_BITS) / class->stride + 1;
    chunk->stride = class->stride;
    chunk->class_index = class_index;
    chunk->bin = bin;
    chunk->slot_count = count;
    chunk->idle_bits = (uint64_t *)&chunk->records[count];
    return chunk;
}

static void open_chunk_locked(struct cg_bin *bin, unsigned class_index) {
    if (!bin->spare)
        bin->spare = make_descriptor(bin, class_index);
    struct cg_chunk *chunk = bin->spare;
    if (!chunk || !(chunk->plot = cg_pool_take()))
        return;
    bin->spare = chunk->next;
    const struct cg_class *class = &cg_classes[class_index];
    chunk->era = bin->era;
    chunk->first = chunk->plot->base + class->lead_bytes;
    cg_guard_fill(chunk->first - class->front_guard_bytes, class->front_guard_bytes);
    cg_span_assign(chunk->plot->base, CG_CHUNK_BYTES, &chunk->span);
    link_locked(chunk);
}

static void retire_locked(struct cg_chunk *chunk) {
    unlink_locked(chunk);
    size_t carved = atomic_exchange(&chunk->carved, 0);
    chunk->tenancy++;
    for (size_t word = 0; word < words_for(carved); word++)
        chunk->idle_bits[word] = 0;
    chunk->idle_count = 0;
    uintptr_t low = cg_align_up((uintptr_t)chunk->records, cg_page_size());
    uintptr_t high = cg_align_down((uintptr_t)&chunk->records[carved], cg_page_size());
    if (low < high)
        cg_pages_discard((void *)low, high - low);
    cg_pool_give(chunk->plot);
    chunk->next = chunk->bin->spare;
    chunk->bin->spare = chunk;
}

static struct cg_slot slot_of(struct cg_chunk *chunk, size_t index) {
    return (struct cg_slot){chunk->first + index * chunk->stride, &chunk->records[index]};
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
    const struct cg_class *class = &cg_classes[chunk->class_index];
    size_t carved = chunk->carved;
    size_t count = cg_min(wanted, chunk->slot_count - carved);
    bool is_tiny = chunk->class_index < CG_TINY_CLASSES;
    if (is_tiny)
        cg_guard_fill(slot_of(chunk, carved).start, count * class->stride);
    for (size_t i = 0; i < count; i++) {
        slots[i] = slot_of(chunk, carved + i);
        atomic_store_explicit(slots[i].record, 0, memory_order_relaxed);
        if (is_tiny)
            continue;
        cg_guard_fill(slots[i].start, class->filled_bytes);
        cg_guard_fill(slots[i].start + class->stride - class->front_guard_bytes,
                      class->front_guard_bytes);
    }
    atomic_store_explicit(&chunk->carved, carved + count, memory_order_release);
    return count;
}

size_t cg_chunks_take(unsigned shard, unsigned class_index, struct cg_slot *slots, size_t wanted) {
    struct cg_bin *bin = &bins[shard % SHARDS][class_index];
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
        cg_pool_trim(MOST_IDLE_PLOTS);
}
