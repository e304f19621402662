#include "heap/region.h"

#include "os/os.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_FENCED = 4096, /* each costs two of vm.max_map_count, usually 65530 */
    MOST_FENCED_AT_ANY_COST = 28000,
    READ_WRITE = PROT_READ | PROT_WRITE
};

static _Atomic int fenced_count, most_fenced = MOST_FENCED;

static void unmap_between(uintptr_t low, uintptr_t high) {
    if (low < high)
        cg_pages_unmap((void *)low, high - low);
}

/* Registration caches, such as UCX's and Open MPI's, learn that pages are gone by hooking libc's
 * functions. So pages that have held blocks never leave by a direct system call. */
static void give_back_between(uintptr_t low, uintptr_t high) {
    CG_KEEP_ERRNO;
    munmap((void *)low, high - low);
}

bool cg_region_discard(uintptr_t start, size_t bytes) {
    CG_KEEP_ERRNO;
    return madvise((void *)start, bytes, MADV_DONTNEED) == 0;
}

void cg_region_unlock(const struct cg_region *region) {
    CG_KEEP_ERRNO;
    syscall(SYS_munlock, region->base, region->bytes);
}

void cg_region_renew(uintptr_t start, size_t bytes) {
    CG_KEEP_ERRNO;
    cg_region_discard(start, bytes);
    cg_pages_replace((void *)start, bytes);
}

void cg_region_stop_wiping(uintptr_t start, size_t bytes) {
    CG_KEEP_ERRNO;
    syscall(SYS_madvise, start, bytes, (long)MADV_KEEPONFORK);
}

/* Returns the base. An exact fit comes first: it is usually aligned, and leaves no hole that would
 * keep the kernel from merging it with its neighbour. */
static uintptr_t reserve(size_t bytes, size_t alignment, int protection) {
    const size_t aligned_at = CG_FENCE_BYTES + CG_GRANULE_BYTES;
    size_t total = bytes + 2 * CG_FENCE_BYTES;
    uintptr_t low = (uintptr_t)cg_pages_map_as(total, protection, 0);
    if (!low)
        return 0;
    if ((low + aligned_at) % alignment == 0)
        return low + CG_FENCE_BYTES;
    unmap_between(low, low + total);
    low = (uintptr_t)cg_pages_map_as(total + alignment, protection, 0);
    if (!low)
        return 0;
    uintptr_t kept = cg_align_down(low + alignment + aligned_at, alignment) - aligned_at;
    unmap_between(low, kept);
    unmap_between(kept + total, low + total + alignment);
    return kept + CG_FENCE_BYTES;
}

bool cg_regions_are_many(void) {
    return fenced_count >= most_fenced;
}

void cg_regions_allow_many(void) {
    most_fenced = MOST_FENCED_AT_ANY_COST;
}

bool cg_region_make(struct cg_region *region, size_t bytes, size_t alignment) {
    bool is_fenced = !cg_regions_are_many();
    uintptr_t base =
        reserve(bytes, cg_max(alignment, CG_GRANULE_BYTES), is_fenced ? PROT_NONE : READ_WRITE);
    if (!base)
        return false;
    *region = (struct cg_region){base, bytes, is_fenced};
    if ((is_fenced && !cg_pages_protect((void *)base, bytes, READ_WRITE)) ||
        !cg_span_prepare(base - CG_FENCE_BYTES, bytes + 2 * CG_FENCE_BYTES)) {
        unmap_between(base - CG_FENCE_BYTES, base + bytes + CG_FENCE_BYTES);
        return false;
    }
    fenced_count += is_fenced;
    return true;
}

void cg_region_destroy(const struct cg_region *region) {
    cg_span_assign(region->base, region->bytes, 0);
    give_back_between(region->base - CG_FENCE_BYTES, region->base + region->bytes + CG_FENCE_BYTES);
    fenced_count -= region->is_fenced;
}

void cg_region_truncate(struct cg_region *region, size_t bytes) {
    uintptr_t end = region->base + bytes;
    cg_span_assign(end, region->bytes - bytes, 0);
    give_back_between(end + CG_FENCE_BYTES, region->base + region->bytes + CG_FENCE_BYTES);
    cg_region_discard(end, CG_FENCE_BYTES);
    if (region->is_fenced)
        cg_pages_protect((void *)end, CG_FENCE_BYTES, PROT_NONE);
    region->bytes = bytes;
}

/* Tells the registration caches, which drop a range before any mremap of it. The fence makes growth
 * in place fail. Another error than ENOMEM means that the program has split the mapping, with
 * madvise perhaps, and that it cannot be moved whole. */
static bool announce_move(const struct cg_region *region, size_t bytes) {
    CG_KEEP_ERRNO;
    return mremap((void *)region->base, region->bytes, bytes, 0) == MAP_FAILED && errno == ENOMEM;
}

static bool could_map(size_t bytes) {
    void *pages = cg_pages_map_as(bytes, READ_WRITE, MAP_NORESERVE);
    if (pages)
        cg_pages_unmap(pages, bytes);
    return pages;
}

/* Not through libc: some versions of UCX's hook lose mremap's fifth argument. */
static bool move(const struct cg_region *from, const struct cg_region *to) {
    CG_KEEP_ERRNO;
    /* The kernel may count both the target and the growth against a limit. Without growth the
     * target stays two mappings, which is second best: it cannot be moved again. */
    size_t bytes = could_map(to->bytes - from->bytes) ? to->bytes : from->bytes;
    return syscall(SYS_mremap, from->base, from->bytes, bytes,
                   (long)(MREMAP_MAYMOVE | MREMAP_FIXED), to->base) != -1;
}

bool cg_region_grow(struct cg_region *region, size_t bytes) {
    struct cg_region grown;
    if (!announce_move(region, bytes) || !cg_region_make(&grown, bytes, CG_GRANULE_BYTES))
        return false;
    uintptr_t span = cg_span_entry_at(region->base);
    cg_span_assign(region->base, region->bytes, 0);
    if (!move(region, &grown)) {
        /* The kernel may have unmapped the target, and lent it to another thread: leave it be. */
        cg_span_assign(region->base, region->bytes, span);
        return false;
    }
    uintptr_t end = region->base + region->bytes;
    unmap_between(region->base - CG_FENCE_BYTES, region->base);
    unmap_between(end, end + CG_FENCE_BYTES);
    fenced_count -= region->is_fenced;
    cg_span_assign(grown.base, grown.bytes, span);
    *region = grown;
    return true;
}
