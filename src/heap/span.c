#include "heap/span.h"

#include "base/arena.h"
#include "base/os.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FENCE_BYTES = CG_GRANULE_BYTES,
    MOST_FENCED = 4096, /* each costs two of vm.max_map_count, usually 65530 */
    LEAF_SHIFT = CG_GRANULE_BITS + CG_LEAF_BITS,
    READ_WRITE = PROT_READ | PROT_WRITE
};

struct cg_span_leaf *_Atomic cg_span_root[1 << CG_ROOT_BITS];
static struct cg_span *_Atomic newest;
static _Atomic int fenced_count;

static bool make_leaves(uintptr_t base, size_t bytes) {
    for (size_t root = base >> LEAF_SHIFT; root <= (base + bytes - 1) >> LEAF_SHIFT; root++) {
        if (root >= CG_COUNT(cg_span_root))
            return false;
        if (cg_span_root[root])
            continue;
        struct cg_span_leaf *none = NULL;
        struct cg_span_leaf *leaf = cg_pages_map(sizeof *leaf);
        if (!leaf)
            return false;
        if (!atomic_compare_exchange_strong(&cg_span_root[root], &none, leaf))
            cg_pages_unmap(leaf, sizeof *leaf);
    }
    return true;
}

void cg_span_assign(uintptr_t base, size_t bytes, struct cg_span *span) {
    for (uintptr_t at = base; at < base + bytes; at += CG_GRANULE_BYTES) {
        struct cg_span_leaf *leaf = cg_span_root[at >> LEAF_SHIFT];
        atomic_store_explicit(&leaf->spans[(at >> CG_GRANULE_BITS) % CG_COUNT(leaf->spans)], span,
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

static void unmap_between(uintptr_t low, uintptr_t high) {
    if (low < high)
        cg_pages_unmap((void *)low, high - low);
}

static uintptr_t map_anywhere(size_t bytes, int protection) {
    int saved = errno;
    long pages = syscall(SYS_mmap, 0L, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    errno = saved;
    return pages == -1 ? 0 : (uintptr_t)pages;
}

/* Returns the base. An exact fit comes first: it is usually aligned, and leaves no hole that would
 * keep the kernel from merging it with its neighbour. */
static uintptr_t reserve(size_t bytes, size_t alignment, int protection) {
    const size_t aligned_at = FENCE_BYTES + CG_GRANULE_BYTES;
    size_t total = bytes + 2 * FENCE_BYTES;
    uintptr_t low = map_anywhere(total, protection);
    if (!low)
        return 0;
    if ((low + aligned_at) % alignment == 0)
        return low + FENCE_BYTES;
    unmap_between(low, low + total);
    low = map_anywhere(total + alignment, protection);
    if (!low)
        return 0;
    uintptr_t kept = cg_align_down(low + alignment + aligned_at, alignment) - aligned_at;
    unmap_between(low, kept);
    unmap_between(kept + total, low + total + alignment);
    return kept + FENCE_BYTES;
}

static void unreserve(const struct cg_mapping *mapping) {
    unmap_between(mapping->base - FENCE_BYTES, mapping->base + mapping->bytes + FENCE_BYTES);
}

bool cg_mapping_make(struct cg_mapping *mapping, size_t bytes, size_t alignment) {
    bool is_fenced = fenced_count < MOST_FENCED;
    uintptr_t base =
        reserve(bytes, cg_max(alignment, CG_GRANULE_BYTES), is_fenced ? PROT_NONE : READ_WRITE);
    if (!base)
        return false;
    *mapping = (struct cg_mapping){base, bytes, is_fenced};
    if ((is_fenced && !cg_pages_protect((void *)base, bytes, READ_WRITE)) ||
        !make_leaves(base, bytes)) {
        unreserve(mapping);
        return false;
    }
    fenced_count += is_fenced;
    return true;
}

void cg_mapping_destroy(const struct cg_mapping *mapping) {
    cg_span_assign(mapping->base, mapping->bytes, NULL);
    unreserve(mapping);
    fenced_count -= mapping->is_fenced;
}

void cg_mapping_truncate(struct cg_mapping *mapping, size_t bytes) {
    uintptr_t end = mapping->base + bytes;
    cg_span_assign(end, mapping->bytes - bytes, NULL);
    unmap_between(end + FENCE_BYTES, mapping->base + mapping->bytes + FENCE_BYTES);
    cg_pages_discard((void *)end, FENCE_BYTES);
    if (mapping->is_fenced)
        cg_pages_protect((void *)end, FENCE_BYTES, PROT_NONE);
    mapping->bytes = bytes;
}

/* Returns 0, or the error. */
static int remap(const struct cg_mapping *from, size_t bytes, long flags, uintptr_t to) {
    int saved = errno;
    int error = syscall(SYS_mremap, from->base, from->bytes, bytes, flags, to) == -1 ? errno : 0;
    errno = saved;
    return error;
}

bool cg_mapping_grow(struct cg_mapping *mapping, size_t bytes) {
    /* The fence makes growth in place fail. Another error than this one means that the program has
     * split the mapping, with madvise perhaps, and that it cannot be moved whole. */
    if (remap(mapping, bytes, 0, 0) != ENOMEM)
        return false;
    struct cg_mapping grown;
    if (!cg_mapping_make(&grown, bytes, CG_GRANULE_BYTES))
        return false;
    struct cg_span *span = cg_span_at(mapping->base);
    cg_span_assign(mapping->base, mapping->bytes, NULL);
    if (remap(mapping, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, grown.base) != 0) {
        /* The kernel may have unmapped the target, and lent it to another thread: leave it be. */
        cg_span_assign(mapping->base, mapping->bytes, span);
        return false;
    }
    uintptr_t end = mapping->base + mapping->bytes;
    unmap_between(mapping->base - FENCE_BYTES, mapping->base);
    unmap_between(end, end + FENCE_BYTES);
    fenced_count -= mapping->is_fenced;
    cg_span_assign(grown.base, grown.bytes, span);
    *mapping = grown;
    return true;
}
