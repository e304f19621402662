#include "heap/span.h"

#include "base/arena.h"
#include "heap/heap.h"
#include "os/os.h"

enum {
    LEAF_SHIFT = CG_GRANULE_BITS + CG_LEAF_BITS
};

void *_Atomic cg_span_root[1 << CG_ROOT_BITS];
static struct cg_span *_Atomic newest;

bool cg_span_prepare(uintptr_t base, size_t bytes) {
    for (size_t root = base >> LEAF_SHIFT; root <= (base + bytes - 1) >> LEAF_SHIFT; root++)
        if (root >= CG_COUNT(cg_span_root) ||
            !cg_pages_map_once(&cg_span_root[root], sizeof(struct cg_span_leaf)))
            return false;
    return true;
}

void cg_span_assign(uintptr_t base, size_t bytes, uintptr_t entry) {
    for (uintptr_t at = base; at < base + bytes; at += CG_GRANULE_BYTES) {
        struct cg_span_leaf *leaf = cg_span_root[at >> LEAF_SHIFT];
        atomic_store_explicit(&leaf->spans[(at >> CG_GRANULE_BITS) % CG_COUNT(leaf->spans)], entry,
                              memory_order_release);
    }
}

struct cg_span *cg_span_make(enum cg_span_kind kind, size_t descriptor_bytes) {
    struct cg_span *span = cg_arena_alloc(cg_align_up(descriptor_bytes, 64));
    if (!span)
        return NULL;
    span->kind = kind;
    span->older = cg_spans();
    while (!atomic_compare_exchange_weak(&newest, &span->older, span)) {
    }
    return span;
}

struct cg_span *cg_spans(void) {
    return atomic_load(&newest);
}

static _Atomic size_t used_bytes, peak_bytes;

void cg_spans_count_use(size_t more_bytes, size_t fewer_bytes) {
    size_t now = atomic_fetch_add(&used_bytes, more_bytes - fewer_bytes) + more_bytes - fewer_bytes;
    if (now > peak_bytes)
        CG_STORE(peak_bytes, now);
}

size_t cg_heap_peak_bytes(void) {
    return peak_bytes;
}
