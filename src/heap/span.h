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
    CG_SPAN_VACANT, /* a chunk's memory between two uses */
    CG_SPAN_CHUNK,
    CG_SPAN_LARGE
};

/* The first member of each kind of descriptor. */
struct cg_span {
    struct cg_span *older;
    enum cg_span_kind kind;
};

struct cg_span_leaf {
    struct cg_span *_Atomic spans[1 << CG_LEAF_BITS];
};
extern CG_HIDDEN void *_Atomic cg_span_root[1 << CG_ROOT_BITS]; /* each a leaf, or NULL */

CG_INLINE struct cg_span *cg_span_at(uintptr_t address) {
    size_t root = address >> (CG_GRANULE_BITS + CG_LEAF_BITS);
    if (CG_UNLIKELY(root >= CG_COUNT(cg_span_root)))
        return NULL;
    struct cg_span_leaf *leaf = atomic_load_explicit(&cg_span_root[root], memory_order_acquire);
    if (CG_UNLIKELY(!leaf))
        return NULL;
    return atomic_load_explicit(&leaf->spans[(address >> CG_GRANULE_BITS) % CG_COUNT(leaf->spans)],
                                memory_order_acquire);
}

/* Makes room in the table for a range; false if memory ran out. */
bool cg_span_prepare(uintptr_t base, size_t bytes);
/* The range has been prepared. NULL disowns it. */
void cg_span_assign(uintptr_t base, size_t bytes, struct cg_span *span);

/* A zeroed descriptor, which sweeps may see at once. NULL if memory ran out. */
struct cg_span *cg_span_make(enum cg_span_kind kind, size_t descriptor_bytes);
/* Every descriptor, in use or not; follow `older`. */
struct cg_span *cg_spans(void);
