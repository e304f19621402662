#include "heap/large.h"

#include "base/lock.h"
#include "heap/classes.h"
#include "heap/evidence.h"
#include "heap/pool.h"
#include "heap/quarantine.h"
#include "heap/region.h"
#include "memory/guard.h"
#include "os/os.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    GUARD_BYTES = CG_MAX_WATCHED_BYTES,
    LARGEST_RESIDENT = 36 * CG_MIB, /* a larger span loses its pages when freed */
    MOST_RESIDENT = 40 * CG_MIB,
    LARGEST_HOLLOW = 256 * CG_MIB,
    MOST_HOLLOW = 1024 * CG_MIB,
    SMALLEST_REMAPPED = 4 * CG_MIB, /* smaller blocks are copied, and leave a freed block behind */
    IDLE_PLOTS_KEPT = 4,            /* when the process is about to need other pages */
    READ_ATTEMPTS = 64
};
static const size_t largest_size = (size_t)1 << 56;

struct cg_large {
    struct cg_span span;
    /* Held to read or write the guards, so that a sweep never meets an unmapped page. */
    struct cg_lock lock;
    _Atomic unsigned version; /* odd while the block changes */
    _Atomic uintptr_t start;  /* 0 without a block */
    _Atomic size_t size;
    _Atomic cg_site allocated, freed;
    _Atomic bool is_freed, is_marked;
    bool is_paged, is_reused, is_hollow;
    /* What the program has done to the pages. */
    _Atomic bool is_protected, is_kept_from_children, has_lost_guards;
    struct cg_region region;
    struct cg_large *next;
};

/* Oldest first. */
struct queue {
    struct cg_large *first, *last;
    size_t bytes, count;
};

static struct cg_lock shelves_lock;
static struct shelves {
    struct queue resident; /* the newest are in quarantine, the others ready for use */
    struct queue hollow;   /* only their addresses are kept */
    struct cg_large *spare;
} shelves;

static void enter_shelves(void) {
    if (!cg_lock(&shelves_lock))
        shelves = (struct shelves){0};
}

static void append(struct queue *queue, struct cg_large *large) {
    large->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = large;
    queue->last = large;
    queue->bytes += large->region.bytes;
    queue->count++;
}

static struct cg_large *remove_after(struct queue *queue, struct cg_large *previous) {
    struct cg_large **link = previous ? &previous->next : &queue->first;
    struct cg_large *large = *link;
    *link = large->next;
    if (queue->last == large)
        queue->last = previous;
    queue->bytes -= large->region.bytes;
    queue->count--;
    return large;
}

static void begin_change(struct cg_large *large) {
    cg_lock(&large->lock);
    large->version |= 1;
}

static void end_change(struct cg_large *large) {
    large->version++;
    cg_unlock(&large->lock);
}

bool cg_large_block(struct cg_large *large, struct cg_block *block) {
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        unsigned version = large->version;
        *block = (struct cg_block){.start = large->start,
                                   .size = large->size,
                                   .space = CG_SPACE_HEAP,
                                   .is_freed = large->is_freed,
                                   .front_guard_bytes = GUARD_BYTES,
                                   .back_guard_bytes = GUARD_BYTES,
                                   .allocated = large->allocated,
                                   .freed = large->freed};
        if (version % 2 == 0 && version == large->version)
            return block->start;
    }
    return false;
}

void cg_large_mark(struct cg_large *large) {
    if (!large->is_marked)
        large->is_marked = true;
}

bool cg_large_is_marked(const struct cg_large *large) {
    return large->is_marked;
}

static bool check_locked(struct cg_large *large, struct cg_heap_damage *found) {
    if (!cg_large_block(large, &found->block))
        return false;
    if (large->has_lost_guards) {
        cg_tell_unchecked();
        return false;
    }
    const struct cg_block *block = &found->block;
    uintptr_t end = cg_block_end(block);
    const struct cg_zone zones[] = {
        {block->start - GUARD_BYTES, GUARD_BYTES, large->is_protected, false},
        {block->start, block->is_freed ? cg_min(block->size, GUARD_BYTES) : 0, false, true},
        {end, large->is_hollow ? 0 : GUARD_BYTES,
         large->is_protected || (large->is_paged && !block->is_freed && end % cg_page_size()),
         false}};
    found->damage.first = 0;
    for (size_t i = 0; i < CG_COUNT(zones); i++)
        cg_zone_inspect(&zones[i], &found->damage);
    if (!found->damage.first)
        return false;
    for (size_t i = 0; i < CG_COUNT(zones); i++)
        cg_zone_repair(&zones[i]);
    if (block->is_freed)
        found->damage.sample_bytes = 0;
    return true;
}

bool cg_large_check(struct cg_large *large, struct cg_heap_damage *found) {
    /* A signal handler may have interrupted the renewal of the guards. */
    if (!large->start || cg_lock_is_own(&large->lock))
        return false;
    cg_lock(&large->lock);
    bool is_damaged = check_locked(large, found);
    cg_unlock(&large->lock);
    return is_damaged;
}

static void verify(struct cg_large *large, cg_site site) {
    struct cg_heap_damage found;
    cg_lock(&large->lock);
    bool is_damaged = check_locked(large, &found);
    cg_unlock(&large->lock);
    if (is_damaged)
        cg_tell_damage(&found, site);
}

void cg_large_expect(struct cg_large *large, enum cg_page_change change, uintptr_t start,
                     uintptr_t end) {
    if (change == CG_PAGES_NOT_INHERITED || change == CG_PAGES_WIPED_IN_CHILD) {
        large->is_kept_from_children = true;
    } else if (!large->is_freed && (start < large->start || end > large->start + large->size)) {
        cg_lock(&large->lock); /* waits for a sweep that is reading the guards */
        *(change == CG_PAGES_PROTECTED ? &large->is_protected : &large->has_lost_guards) = true;
        cg_unlock(&large->lock);
    }
}

/* A hole is plugged, or a later mapping in it would be taken for a part of the span. */
void cg_large_after_fork(struct cg_large *large) {
    if (large->start && (cg_pages_fill_holes(large->region.base, large->region.bytes, PROT_NONE) ||
                         large->is_kept_from_children))
        large->has_lost_guards = true;
}

/* glibc would unmap such a block, so the next one must not inherit what was done to its pages. */
static bool is_spoiled(const struct cg_large *large) {
    return large->is_kept_from_children || large->has_lost_guards;
}

static void shelve_descriptor(struct cg_large *large) {
    enter_shelves();
    large->next = shelves.spare;
    shelves.spare = large;
    cg_unlock(&shelves_lock);
}

static void destroy(struct cg_large *large, cg_site site) {
    verify(large, site);
    begin_change(large);
    large->start = 0;
    end_change(large);
    cg_region_destroy(&large->region);
    shelve_descriptor(large);
}

/* Unmaps the oldest spans, though not the newest few; false if it unmapped none. */
static bool trim(struct queue *queue, size_t bytes, size_t spared_count, cg_site site) {
    if (spared_count && cg_regions_keep_pages)
        return false;
    for (bool has_trimmed = false;; has_trimmed = true) {
        enter_shelves();
        struct cg_large *oldest =
            queue->bytes > bytes && queue->count > spared_count ? remove_after(queue, NULL) : NULL;
        cg_unlock(&shelves_lock);
        if (!oldest)
            return has_trimmed;
        destroy(oldest, site);
    }
}

bool cg_large_release_freed(cg_site site) {
    bool had_hollow = trim(&shelves.hollow, 0, 0, site);
    return trim(&shelves.resident, 0, 0, site) || had_hollow;
}

static uintptr_t start_in(const struct cg_region *region, size_t alignment) {
    return cg_align_up(region->base + GUARD_BYTES, alignment);
}

static struct cg_large *take_resident(size_t bytes, size_t alignment) {
    struct cg_large *taken = NULL;
    enter_shelves();
    struct queue *queue = &shelves.resident;
    size_t count_from_here = queue->count, bytes_from_here = queue->bytes;
    for (struct cg_large *large = queue->first, *previous = NULL;
         large &&
         cg_quarantine_is_over(count_from_here--, bytes_from_here, cg_quarantine_bytes / 2);
         previous = large, large = large->next) {
        const struct cg_region *region = &large->region;
        if (region->bytes >= bytes && region->bytes <= bytes + bytes / 4 && !is_spoiled(large) &&
            start_in(region, alignment) <= region->base + CG_GRANULE_BYTES) {
            taken = remove_after(queue, previous);
            break;
        }
        bytes_from_here -= region->bytes;
    }
    cg_unlock(&shelves_lock);
    return taken;
}

static struct cg_large *map_span(size_t bytes, size_t alignment, cg_site site) {
    trim(&shelves.resident, MOST_RESIDENT, 1, site);
    cg_pool_trim(IDLE_PLOTS_KEPT);
    enter_shelves();
    struct cg_large *large = shelves.spare;
    if (large)
        shelves.spare = large->next;
    cg_unlock(&shelves_lock);
    if (!large)
        large = (struct cg_large *)cg_span_make(CG_SPAN_LARGE, sizeof *large);
    if (!large)
        return NULL;
    if (!cg_region_make(&large->region, bytes, alignment)) {
        shelve_descriptor(large);
        return NULL;
    }
    large->is_protected = large->is_kept_from_children = large->has_lost_guards = false;
    cg_span_assign(large->region.base, bytes, &large->span);
    return large;
}

/* Spans that may be used again come in few sizes, so that they fit more often. */
static size_t span_bytes_for(size_t offset, size_t size) {
    size_t bytes = cg_align_up(offset + size + GUARD_BYTES, CG_GRANULE_BYTES);
    size_t eighth = (size_t)1 << (63 - __builtin_clzl(bytes) - 3);
    return bytes <= LARGEST_RESIDENT ? cg_align_up(bytes, eighth) : bytes;
}

void *cg_large_alloc(size_t size, size_t room, size_t alignment, bool is_zeroed, cg_site site) {
    if (room > largest_size || alignment > largest_size)
        return NULL;
    size_t bytes = span_bytes_for(cg_min(cg_max(alignment, GUARD_BYTES), CG_GRANULE_BYTES), room);
    struct cg_large *large = take_resident(bytes, alignment);
    bool is_reused = large;
    if (is_reused)
        verify(large, site);
    else if (!(large = map_span(bytes, alignment, site)))
        return NULL;
    uintptr_t start = start_in(&large->region, alignment);
    begin_change(large);
    large->start = start;
    large->size = size;
    large->allocated = site;
    large->freed = 0;
    large->is_freed = large->is_marked = large->is_hollow = false;
    large->is_paged = alignment >= CG_CLASS_PAGE_BYTES;
    large->is_reused = is_reused;
    cg_guard_fill(start - GUARD_BYTES, GUARD_BYTES);
    cg_guard_fill(start + size, GUARD_BYTES);
    end_change(large);
    return is_zeroed && is_reused ? memset((void *)start, 0, size) : (void *)start;
}

/* glibc unmaps such a block, so a program need not undo its own mprotect. */
static void unprotect(struct cg_large *large) {
    cg_pages_protect((void *)large->region.base, large->region.bytes, PROT_READ | PROT_WRITE);
    large->is_protected = false;
}

/* Under `ulimit -v` the program needs its addresses back. */
static size_t most_hollow_bytes(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return cg_max(cg_min(limit.rlim_cur / 64, MOST_HOLLOW), 2 * CG_GRANULE_BYTES);
}

static void hollow_out(struct cg_large *large, size_t most_bytes) {
    const size_t kept = 2 * CG_GRANULE_BYTES; /* holds the front guard and the filled start */
    size_t bytes = cg_align_down(cg_min(most_bytes, LARGEST_HOLLOW), CG_GRANULE_BYTES);
    if (bytes < large->region.bytes)
        cg_region_truncate(&large->region, bytes);
    if (kept < large->region.bytes)
        cg_region_discard(large->region.base + kept, large->region.bytes - kept);
}

void cg_large_free(struct cg_large *large, cg_site site) {
    if (large->is_paged || large->is_protected || !large->is_reused)
        unprotect(large);
    verify(large, site);
    /* Discarded pages would read as zeros, not NaN. */
    size_t largest_kept = cg_fills_with_nan() ? LARGEST_HOLLOW : LARGEST_RESIDENT;
    bool is_too_large = large->region.bytes > largest_kept && !cg_regions_keep_pages;
    size_t hollow_bytes = is_too_large || is_spoiled(large) ? most_hollow_bytes() : 0;
    begin_change(large);
    bool was_freed = atomic_exchange(&large->is_freed, true);
    if (!was_freed) {
        large->freed = site;
        bool fills_all = cg_fills_with_nan() && !hollow_bytes;
        if (!large->has_lost_guards)
            cg_freed_fill(large->start, fills_all ? large->size : cg_min(large->size, GUARD_BYTES));
        large->is_hollow = hollow_bytes;
    }
    end_change(large);
    if (was_freed) { /* by another thread, this instant */
        struct cg_block block;
        cg_tell_bad_free(large->start, cg_large_block(large, &block) ? &block : NULL, site);
        return;
    }
    if (hollow_bytes)
        hollow_out(large, hollow_bytes);
    enter_shelves();
    append(hollow_bytes ? &shelves.hollow : &shelves.resident, large);
    cg_unlock(&shelves_lock);
    if (hollow_bytes)
        trim(&shelves.hollow, cg_quarantine_bytes ? hollow_bytes : 0, 0, site);
    else /* a loop over one buffer needs two spans: one waits while the other serves */
        trim(&shelves.resident, MOST_RESIDENT, 2, site);
}

void *cg_large_resize(struct cg_large *large, size_t size, cg_site site) {
    if (large->is_paged || large->is_protected)
        unprotect(large);
    verify(large, site);
    if (size > largest_size || large->is_paged || is_spoiled(large))
        return NULL;
    struct cg_region *region = &large->region;
    size_t offset = large->start - region->base;
    size_t roomy_bytes = span_bytes_for(offset, size + size / 4);
    begin_change(large);
    cg_unlock(&large->lock); /* the odd version keeps sweeps away while pages go */
    bool may_move = !cg_regions_keep_pages;
    if (may_move && size < large->size && roomy_bytes < region->bytes - region->bytes / 4)
        cg_region_truncate(region, roomy_bytes);
    bool fits =
        offset + size + GUARD_BYTES <= region->bytes ||
        (may_move && region->bytes >= SMALLEST_REMAPPED && cg_region_grow(region, roomy_bytes));
    begin_change(large);
    if (fits) {
        large->start = region->base + offset;
        large->size = size;
        large->allocated = site;
        cg_guard_fill(large->start + size, GUARD_BYTES);
    }
    end_change(large);
    return fits ? (void *)large->start : NULL;
}
