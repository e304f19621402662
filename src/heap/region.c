#include "heap/region.h"

#include "base/os.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FENCE_BYTES = CG_GRANULE_BYTES,
    MOST_FENCED = 4096, /* each costs two of vm.max_map_count, usually 65530 */
    READ_WRITE = PROT_READ | PROT_WRITE
};

static _Atomic int fenced_count;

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

static void unreserve(const struct cg_region *region) {
    unmap_between(region->base - FENCE_BYTES, region->base + region->bytes + FENCE_BYTES);
}

bool cg_region_make(struct cg_region *region, size_t bytes, size_t alignment) {
    bool is_fenced = fenced_count < MOST_FENCED;
    uintptr_t base =
        reserve(bytes, cg_max(alignment, CG_GRANULE_BYTES), is_fenced ? PROT_NONE : READ_WRITE);
    if (!base)
        return false;
    *region = (struct cg_region){base, bytes, is_fenced};
    if ((is_fenced && !cg_pages_protect((void *)base, bytes, READ_WRITE)) ||
        !cg_span_prepare(base, bytes)) {
        unreserve(region);
        return false;
    }
    fenced_count += is_fenced;
    return true;
}

void cg_region_destroy(const struct cg_region *region) {
    cg_span_assign(region->base, region->bytes, NULL);
    unreserve(region);
    fenced_count -= region->is_fenced;
}

void cg_region_truncate(struct cg_region *region, size_t bytes) {
    uintptr_t end = region->base + bytes;
    cg_span_assign(end, region->bytes - bytes, NULL);
    unmap_between(end + FENCE_BYTES, region->base + region->bytes + FENCE_BYTES);
    cg_pages_discard((void *)end, FENCE_BYTES);
    if (region->is_fenced)
        cg_pages_protect((void *)end, FENCE_BYTES, PROT_NONE);
    region->bytes = bytes;
}

/* Returns 0, or the error. */
static int remap(const struct cg_region *from, size_t bytes, long flags, uintptr_t to) {
    int saved = errno;
    int error = syscall(SYS_mremap, from->base, from->bytes, bytes, flags, to) == -1 ? errno : 0;
    errno = saved;
    return error;
}

bool cg_region_grow(struct cg_region *region, size_t bytes) {
    /* The fence makes growth in place fail. Another error than this one means that the program has
     * split the mapping, with madvise perhaps, and that it cannot be moved whole. */
    if (remap(region, bytes, 0, 0) != ENOMEM)
        return false;
    struct cg_region grown;
    if (!cg_region_make(&grown, bytes, CG_GRANULE_BYTES))
        return false;
    struct cg_span *span = cg_span_at(region->base);
    cg_span_assign(region->base, region->bytes, NULL);
    if (remap(region, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, grown.base) != 0) {
        /* The kernel may have unmapped the target, and lent it to another thread: leave it be. */
        cg_span_assign(region->base, region->bytes, span);
        return false;
    }
    uintptr_t end = region->base + region->bytes;
    unmap_between(region->base - FENCE_BYTES, region->base);
    unmap_between(end, end + FENCE_BYTES);
    fenced_count -= region->is_fenced;
    cg_span_assign(grown.base, grown.bytes, span);
    *region = grown;
    return true;
}
