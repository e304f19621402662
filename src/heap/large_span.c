#include "heap/large_span.h"

#include "heap/quarantine.h"
#include "heap/sites.h"
#include "memory/guard.h"
#include "os/os.h"
#include <limits.h>
#include <sys/resource.h>

enum {
    LARGEST_POOLED = 36 * CG_MIB,
    LARGEST_HOLLOW = 256 * CG_MIB,
    MOST_HOLLOW = 1024 * CG_MIB,
    SMALLEST_REMAPPED = 4 * CG_MIB /* smaller blocks are copied, and leave a freed block behind */
};

static struct cg_lock lock;
static struct cg_queue pooled, hollow; /* of the second, only the addresses are kept */
static struct cg_large *spares;
static _Atomic size_t always_pooled_bytes;

void cg_heap_pool_up_to(size_t bytes) {
    if (bytes > always_pooled_bytes)
        always_pooled_bytes = bytes;
}

static void give_descriptor(struct cg_large *large) {
    cg_lock(&lock);
    large->next_spare = spares;
    atomic_signal_fence(memory_order_release);
    spares = large;
    cg_unlock(&lock);
}

static struct cg_plot plot_of(const struct cg_large *large) {
    return (struct cg_plot){large->area, large->region.base, large->region.bytes};
}

/* A program that has told glibc never to give pages back may still have them registered with a
 * device, which is also what MADV_DONTFORK is for. Wiping would cost the next block its guards. */
static void restore_pages(const struct cg_large *large) {
    const struct cg_region *region = &large->region;
    bool must_stay = region->bytes <= always_pooled_bytes && cg_pool_idle_bytes >= INT_MAX;
    if (must_stay && !large->has_foreign_pages)
        cg_region_stop_wiping(region->base, region->bytes);
    else
        cg_region_renew(region->base, region->bytes);
}

static void assign_fences(struct cg_large *large, bool owns_them) {
    const struct cg_region *region = &large->region;
    uintptr_t entry = owns_them ? (uintptr_t)large : 0;
    cg_span_assign(region->base - CG_FENCE_BYTES, CG_FENCE_BYTES, entry);
    cg_span_assign(region->base + region->bytes, CG_FENCE_BYTES, entry);
    large->owns_fences = owns_them;
}

void cg_large_span_unfence(struct cg_large *large) {
    if (cg_page_trap_is_stepped(&large->trap))
        cg_page_trap_lift(&large->trap);
    cg_page_trap_forget(&large->trap);
    if (large->owns_fences)
        assign_fences(large, false);
}

static void destroy(struct cg_large *large, cg_site site) {
    cg_large_verify(large, site);
    cg_large_span_unfence(large);
    cg_large_begin_change(large);
    large->start = 0;
    cg_large_end_change(large);
    const struct cg_plot plot = plot_of(large);
    if (plot.area && cg_large_is_spoiled(large))
        restore_pages(large);
    if (plot.area)
        cg_pool_give(&plot);
    else
        cg_region_destroy(&large->region);
    give_descriptor(large);
}

/* Puts the freed span, if any, in the queue. Returns whether another left it. */
static bool turn(struct cg_queue *queue, struct cg_large *freed, size_t share_bytes, cg_site site) {
    bool has_released = false;
    cg_lock(&lock);
    if (freed)
        cg_queue_put(queue, (struct cg_waiting){freed->start, freed,
                                                freed->area ? freed->size : freed->region.bytes});
    for (struct cg_waiting oldest; cg_queue_take_due(queue, share_bytes, &oldest);
         has_released = true) {
        cg_unlock(&lock);
        destroy(oldest.record, site);
        cg_lock(&lock);
    }
    cg_unlock(&lock);
    return has_released;
}

bool cg_large_release_freed(cg_site site) {
    bool had_hollow = turn(&hollow, NULL, 0, site);
    return turn(&pooled, NULL, 0, site) || had_hollow;
}

/* Under `ulimit -v` the program needs its addresses back. */
static size_t address_limit(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur;
}

static bool is_short_of_addresses(void) {
    static _Atomic int is_short = -1;
    if (is_short < 0)
        is_short = address_limit() < (size_t)64 * MOST_HOLLOW;
    return is_short;
}

static bool should_pool(size_t bytes, size_t alignment, cg_site site) {
    /* Discarded pages would read as zeros, not NaN. */
    if (bytes <= always_pooled_bytes || (cg_fills_with_nan() && bytes <= LARGEST_HOLLOW))
        return true;
    bool churns = alignment <= CG_GRANULE_BYTES && cg_site_churns_large_blocks(site);
    /* Even without fences, each region that goes splits a mapping in two. */
    return bytes <= LARGEST_POOLED && (churns || cg_regions_are_many()) && !is_short_of_addresses();
}

static struct cg_large *take(struct cg_wish wish, bool is_pooled) {
    cg_lock(&lock);
    struct cg_large *large = spares;
    if (large)
        spares = large->next_spare;
    cg_unlock(&lock);
    if (!large && !(large = (struct cg_large *)cg_span_make(CG_SPAN_LARGE, sizeof *large)))
        return NULL;
    size_t bytes = cg_align_up(wish.bytes, CG_GRANULE_BYTES);
    struct cg_plot plot = {0};
    if (is_pooled && cg_pool_take(CG_POOL_OF_BLOCKS, &plot, wish)) {
        large->region = (struct cg_region){plot.base, bytes, false};
        cg_pools_trim(0);
    } else if (cg_region_make(&large->region, bytes, wish.alignment)) {
        cg_pools_trim(bytes > CG_GRANULE_BYTES ? bytes : 0);
    } else {
        give_descriptor(large);
        return NULL;
    }
    large->area = plot.area;
    large->is_protected = large->is_kept_from_children = large->has_lost_guards = false;
    large->has_foreign_pages = false;
    cg_span_assign(large->region.base, bytes, (uintptr_t)large);
    return large;
}

struct cg_large *cg_large_span_take(struct cg_wish wish, cg_site site) {
    size_t bytes = cg_align_up(wish.bytes, CG_GRANULE_BYTES);
    return take(wish, should_pool(bytes, wish.alignment, site));
}

/* Whatever limit is set on memory or addresses, the program may need all of it. */
static bool has_limited_memory(void) {
    struct rlimit data = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    return cg_min(data.rlim_cur, address_limit()) < (size_t)64 * MOST_HOLLOW;
}

struct cg_large *cg_large_span_take_fenced(size_t bytes, bool insists, cg_site site) {
    bool would_be_slot = cg_class_for(bytes, CG_MIN_ALIGNMENT) != CG_NO_CLASS;
    if (cg_regions_are_many() ||
        (!insists && (should_pool(cg_align_up(bytes, CG_GRANULE_BYTES), 0, site) ||
                      (would_be_slot && has_limited_memory()))))
        return NULL;
    struct cg_large *large = take((struct cg_wish){.bytes = bytes}, false);
    if (large)
        assign_fences(large, true);
    return large;
}

bool cg_large_span_resize(struct cg_large *large, size_t bytes) {
    struct cg_region *region = &large->region;
    size_t roomy_bytes = cg_align_up(bytes + bytes / 4, CG_GRANULE_BYTES);
    bool is_far_too_large = roomy_bytes < region->bytes - region->bytes / 4;
    if (bytes <= region->bytes && !is_far_too_large)
        return true;
    if (large->area) {
        struct cg_plot plot = plot_of(large);
        if (bytes > cg_max(LARGEST_POOLED, always_pooled_bytes) && !is_far_too_large)
            return false;
        bool fits = cg_pool_resize(&plot, cg_align_up(bytes, CG_GRANULE_BYTES));
        region->bytes = plot.bytes;
        return fits;
    }
    if (is_far_too_large) {
        cg_region_truncate(region, roomy_bytes);
        return true;
    }
    /* Near a limit on memory, the system may grant the block but no room beyond it. */
    return region->bytes >= SMALLEST_REMAPPED &&
           (cg_region_grow(region, roomy_bytes) ||
            cg_region_grow(region, cg_align_up(bytes, CG_GRANULE_BYTES)));
}

/* Without a trap, the front guard and the filled start stay. */
static void hollow_out(struct cg_large *large, size_t most_bytes) {
    struct cg_region *region = &large->region;
    size_t bytes = cg_align_down(cg_min(most_bytes, LARGEST_HOLLOW), CG_GRANULE_BYTES);
    uintptr_t kept_end = large->is_closed
                             ? region->base
                             : cg_align_up(large->start + CG_LARGE_GUARD_BYTES, cg_page_size());
    if (bytes < region->bytes) {
        cg_large_span_unfence(large);
        cg_region_truncate(region, bytes);
    }
    /* glibc would unmap the block, so a program need not undo its own mlock. */
    cg_region_unlock(region);
    if (kept_end < region->base + region->bytes)
        cg_region_discard(kept_end, region->base + region->bytes - kept_end);
    if (large->is_closed)
        cg_page_trap_set(&large->trap, region->base, region->base + region->bytes,
                         CG_TRAP_ANY_ACCESS);
}

static void verify_next_hollow(cg_site site) {
    struct cg_waiting next;
    cg_lock(&lock);
    bool is_any = cg_queue_show_next(&hollow, &next);
    cg_unlock(&lock);
    if (is_any)
        cg_large_verify(next.record, site);
}

void cg_large_span_give(struct cg_large *large, cg_site site) {
    cg_site_count_large_free(large->allocated, large->size);
    if (large->area) {
        if (large->is_hollow) /* its start waits alone, so that a loop goes on using the same pages
                               */
            cg_large_span_resize(large, large->start + CG_LARGE_GUARD_BYTES - large->region.base);
        turn(&pooled, large, cg_quarantine_bytes / 2, site);
        cg_pools_trim(0);
        verify_next_hollow(site);
        return;
    }
    size_t most_bytes = cg_max(cg_min(address_limit() / 64, MOST_HOLLOW), 2 * CG_GRANULE_BYTES);
    hollow_out(large, most_bytes);
    turn(&hollow, large, cg_quarantine_bytes ? most_bytes : 0, site);
}
