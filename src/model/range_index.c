/* A radix tree, as in a page table: an entry holds a record for all that it spans, or a finer node.
 */
#include "model/range_index.h"

#include "base/arena.h"

typedef _Atomic uintptr_t entry;

enum {
    IS_NODE = 1,
    ADDRESS_BITS = 48
};

/* An entry of level n spans 2^shift[n] bytes. CUDA's blocks are aligned to 256 and end at level 4.
 */
static const unsigned char shift[] = {32, 26, 20, 14, 8, 4, 0};

static size_t entries_at(unsigned level) {
    return (size_t)1 << ((level ? shift[level - 1] : ADDRESS_BITS) - shift[level]);
}

static entry *entry_for(entry *node, unsigned level, uintptr_t address) {
    return &node[address >> shift[level] & (entries_at(level) - 1)];
}

static entry *node_in(uintptr_t value) {
    return (entry *)(value - IS_NODE);
}

static bool split(entry *at, unsigned level) {
    size_t count = entries_at(level + 1);
    entry *node = cg_arena_alloc(count * sizeof *node);
    if (!node)
        return false;
    for (size_t i = 0; i < count; i++)
        atomic_store_explicit(&node[i], *at, memory_order_relaxed);
    atomic_store_explicit(at, (uintptr_t)node + IS_NODE, memory_order_release);
    return true;
}

/* Nodes are never removed, since a reader may be inside one. */
static bool set(entry *node, unsigned level, uintptr_t start, uintptr_t end, uintptr_t value) {
    size_t span = (size_t)1 << shift[level];
    for (uintptr_t stop; start < end; start = stop) {
        stop = cg_min(cg_align_down(start, span) + span, end);
        entry *at = entry_for(node, level, start);
        if (*at == value)
            continue;
        if (!(*at & IS_NODE) && stop - start == span) {
            atomic_store_explicit(at, value, memory_order_release);
            continue;
        }
        if (!(*at & IS_NODE) && !split(at, level))
            return false;
        if (!set(node_in(*at), level + 1, start, stop, value))
            return false;
    }
    return true;
}

bool cg_range_index_set(struct cg_range_index *index, uintptr_t start, size_t bytes, void *record) {
    if ((start | bytes | (start + bytes)) >> ADDRESS_BITS)
        return false;
    if (!index->top)
        index->top = cg_arena_alloc(entries_at(0) * sizeof(entry));
    return index->top && set(index->top, 0, start, start + bytes, (uintptr_t)record);
}

CG_HOT void *cg_range_index_find(const struct cg_range_index *index, uintptr_t address) {
    entry *node = atomic_load_explicit(&index->top, memory_order_acquire);
    if (!node || address >> ADDRESS_BITS)
        return NULL;
#pragma GCC unroll 7
    for (unsigned level = 0; level < sizeof shift; level++) {
        uintptr_t value =
            atomic_load_explicit(entry_for(node, level, address), memory_order_acquire);
        if (!(value & IS_NODE))
            return (void *)value;
        node = node_in(value);
    }
    return NULL;
}

static uintptr_t first(entry *node, unsigned level, uintptr_t start, uintptr_t end) {
    size_t span = (size_t)1 << shift[level];
    for (uintptr_t stop; start < end; start = stop) {
        stop = cg_min(cg_align_down(start, span) + span, end);
        uintptr_t value = *entry_for(node, level, start);
        if (value & IS_NODE)
            value = first(node_in(value), level + 1, start, stop);
        if (value)
            return value;
    }
    return 0;
}

void *cg_range_index_first(const struct cg_range_index *index, uintptr_t start, size_t bytes) {
    const uintptr_t limit = (uintptr_t)1 << ADDRESS_BITS;
    if (!index->top || start >= limit)
        return NULL;
    return (void *)first(index->top, 0, start, start + cg_min(bytes, limit - start));
}
