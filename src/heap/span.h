/* The table from an address to the span of the allocator's memory that holds it. Descriptors are
 * never freed and never change kind, so a stale one is safe to read. */
#pragma once

#include "base/compiler.h"
#include <stdatomic.h>

enum {
    CG_GRANULE_BITS = 16,
    CG_LEAF_BITS = 16,
    CG_ROOT_BITS = 16,
    CG_GRANULE_BYTES = 1 << CG_GRANULE_BITS /* spans are whole, aligned granules */
};

enum cg_span_kind {
    CG_SPAN_VACANT, /* a pool's memory between two uses */
    CG_SPAN_CHUNK,
    CG_SPAN_LARGE
};

/* The first member of each kind of descriptor. */
struct cg_span {
    struct cg_span *older;
    enum cg_span_kind kind;
};

/* An entry is a descriptor's address. For a small class its top byte is the class plus one, which
 * spares free a look at the descriptor. */
enum {
    CG_ENTRY_CLASS_SHIFT = 56
};

struct cg_span_leaf {
    _Atomic uintptr_t spans[1 << CG_LEAF_BITS];
};
extern CG_HIDDEN void *_Atomic cg_span_root[1 << CG_ROOT_BITS]; /* each a leaf, or NULL */

CG_INLINE uintptr_t cg_span_entry_at(uintptr_t address) {
    size_t root = address >> (CG_GRANULE_BITS + CG_LEAF_BITS);
    if (CG_UNLIKELY(root >= CG_COUNT(cg_span_root)))
        return 0;
    struct cg_span_leaf *leaf = atomic_load_explicit(&cg_span_root[root], memory_order_acquire);
    if (CG_UNLIKELY(!leaf))
        return 0;
    return atomic_load_explicit(&leaf->spans[(address >> CG_GRANULE_BITS) % CG_COUNT(leaf->spans)],
                                memory_order_acquire);
}

CG_INLINE struct cg_span *cg_span_in(uintptr_t entry) {
    return (struct cg_span *)(entry % ((uintptr_t)1 << CG_ENTRY_CLASS_SHIFT));
}

CG_INLINE struct cg_span *cg_span_at(uintptr_t address) {
    return cg_span_in(cg_span_entry_at(address));
}

/* Makes room in the table for a range; false if memory ran out. */
bool cg_span_prepare(uintptr_t base, size_t bytes);
/* The range has been prepared. 0 disowns it. */
void cg_span_assign(uintptr_t base, size_t bytes, uintptr_t entry);

/* A zeroed descriptor, which sweeps may see at once. NULL if memory ran out. */
struct cg_span *cg_span_make(enum cg_span_kind kind, size_t descriptor_bytes);
/* Every descriptor, in use or not; follow `older`. */
struct cg_span *cg_spans(void);

/* For cg_heap_peak_bytes. */
void cg_spans_count_use(size_t more_bytes, size_t fewer_bytes);
