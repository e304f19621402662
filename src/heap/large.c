#include "heap/large_span.h"

#include "heap/evidence.h"
#include "heap/quarantine.h"
#include "memory/guard.h"
#include "os/os.h"
#include <sys/mman.h>

enum {
    READ_ATTEMPTS = 64
};

static const size_t largest_size = (size_t)1 << 56;
static _Atomic bool traps_freed_blocks;

bool cg_large_block(struct cg_large *large, struct cg_block *block) {
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        unsigned version = large->version;
        *block = (struct cg_block){.start = large->start,
                                   .size = large->size,
                                   .space = CG_SPACE_HEAP,
                                   .is_freed = large->is_freed,
                                   .front_guard_bytes = large->front_guard_bytes,
                                   .back_guard_bytes = large->back_guard_bytes,
                                   .allocated = large->allocated,
                                   .freed = large->freed};
        if (version % 2 == 0 && version == large->version)
            return block->start;
    }
    return false;
}

/* It needs no lock, since the caller is about to use the block. */
uintptr_t cg_large_sound_block_around(struct cg_large *large, uintptr_t start, size_t bytes) {
    struct cg_block block;
    bool is_sound = cg_large_block(large, &block) && !block.is_freed && !large->is_paged &&
                    !large->was_protected && !cg_large_is_spoiled(large) &&
                    cg_block_holds(&block, start) && bytes <= cg_block_end(&block) - start &&
                    cg_guards_are_whole(&block);
    return is_sound ? block.start : 0;
}

void cg_large_mark(struct cg_large *large) {
    if (!large->is_marked)
        large->is_marked = true;
}

bool cg_large_is_marked(const struct cg_large *large) {
    return large->is_marked;
}

struct view {
    struct cg_heap_damage found;
    bool is_entered_from_below, is_left_upwards;
};

static bool inspect_locked(struct cg_large *large, struct view *view, bool repairs) {
    struct cg_heap_damage *found = &view->found;
    if (!cg_large_block(large, &found->block) || large->is_closed)
        return false;
    if (large->has_lost_guards) {
        cg_tell_unchecked();
        return false;
    }
    const struct cg_block *block = &found->block;
    uintptr_t end = cg_block_end(block);
    const struct cg_zone zones[] = {
        {block->start - block->front_guard_bytes, block->front_guard_bytes, large->is_protected,
         false},
        {block->start, block->is_freed ? cg_min(block->size, CG_LARGE_GUARD_BYTES) : 0, false,
         true},
        {end, large->is_hollow ? 0 : block->back_guard_bytes,
         large->is_protected || (large->is_paged && !block->is_freed && end % cg_page_size()),
         false}};
    found->damage.first = 0;
    for (size_t i = 0; i < CG_COUNT(zones); i++)
        if (zones[i].bytes)
            cg_zone_inspect(&zones[i], &found->damage);
    if (!found->damage.first)
        return false;
    const struct cg_zone *last = &zones[large->is_hollow ? 1 : 2];
    view->is_entered_from_below = found->damage.first - zones[0].start < CG_EDGE_BYTES;
    view->is_left_upwards = last->start + last->bytes - found->damage.last <= CG_EDGE_BYTES;
    for (size_t i = 0; i < CG_COUNT(zones) && repairs; i++)
        cg_zone_repair(&zones[i]);
    if (block->is_freed)
        found->damage.sample_bytes = 0;
    return true;
}

static bool is_damaged(struct cg_large *large, struct view *view, bool repairs) {
    /* A signal handler may have interrupted the renewal of the guards. */
    if (!large || !large->start || cg_lock_is_own(&large->lock))
        return false;
    cg_lock(&large->lock);
    bool has_damage = inspect_locked(large, view, repairs);
    cg_unlock(&large->lock);
    return has_damage;
}

/* The nearest other block, up or down, within the same fences: only a pooled one has any. */
static struct cg_large *neighbour_of(const struct view *view, long direction) {
    uintptr_t at = view->found.block.start;
    const struct cg_span *own = cg_span_at(at);
    struct cg_span *span;
    do
        span = cg_span_at(at += direction * CG_GRANULE_BYTES);
    while (span && (span == own || span->kind == CG_SPAN_VACANT));
    return span && span->kind == CG_SPAN_LARGE ? (struct cg_large *)span : NULL;
}

/* Follows a run of damage by one block. Returns that block, or NULL if the run ends here. */
static struct cg_large *step(struct view *view, long direction) {
    bool is_up = direction > 0;
    if (!(is_up ? view->is_left_upwards : view->is_entered_from_below))
        return NULL;
    struct cg_large *next = neighbour_of(view, direction);
    struct view other;
    if (!is_damaged(next, &other, false) ||
        !(is_up ? other.is_entered_from_below : other.is_left_upwards))
        return NULL;
    *view = other;
    return next;
}

static CG_COLD bool blame_and_repair(struct cg_large *large, struct view *view,
                                     struct cg_heap_damage *found) {
    for (struct cg_large *below; (below = step(view, -1));)
        large = below;
    if (!is_damaged(large, view, true))
        return false; /* another thread has found it */
    *found = view->found;
    while (is_damaged(step(view, 1), view, true))
        found->damage.last = view->found.damage.last;
    return true;
}

bool cg_large_check(struct cg_large *large, struct cg_heap_damage *found) {
    struct view view;
    return is_damaged(large, &view, false) && blame_and_repair(large, &view, found);
}

void cg_large_verify(struct cg_large *large, cg_site site) {
    struct cg_heap_damage found;
    if (cg_large_check(large, &found))
        cg_tell_damage(&found, site);
}

void cg_large_expect(struct cg_large *large, enum cg_page_change change, uintptr_t start,
                     uintptr_t end) {
    if (change == CG_PAGES_PROTECTED)
        large->was_protected = true;
    if (change == CG_PAGES_REPLACED)
        large->has_foreign_pages = true;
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
    if (!large->start)
        return;
    if (cg_pages_fill_holes(large->region.base, large->region.bytes, PROT_NONE))
        large->has_foreign_pages = large->has_lost_guards = true;
    if (large->is_kept_from_children)
        large->has_lost_guards = true;
}

static void *place(struct cg_large *large, uintptr_t start, size_t size, size_t alignment,
                   cg_site site) {
    const struct cg_region *region = &large->region;
    cg_spans_count_use(size, 0);
    cg_large_begin_change(large);
    large->start = start;
    large->size = size;
    large->front_guard_bytes = cg_min(start - region->base, CG_LARGE_GUARD_BYTES);
    large->back_guard_bytes =
        cg_min(region->base + region->bytes - start - size, CG_LARGE_GUARD_BYTES);
    large->allocated = site;
    large->freed = 0;
    large->is_freed = large->is_marked = large->is_hollow = large->is_closed = false;
    large->is_paged = alignment >= CG_CLASS_PAGE_BYTES;
    cg_guard_fill(start - large->front_guard_bytes, large->front_guard_bytes);
    cg_guard_fill(start + size, large->back_guard_bytes);
    cg_large_end_change(large);
    return (void *)start;
}

void *cg_large_alloc(size_t size, size_t room, size_t alignment, bool is_zeroed, cg_site site) {
    if (room > largest_size || alignment > largest_size)
        return NULL;
    size_t offset = cg_min(cg_max(alignment, CG_LARGE_GUARD_BYTES), CG_GRANULE_BYTES);
    const struct cg_wish wish = {offset + room + CG_LARGE_GUARD_BYTES,
                                 is_zeroed ? offset + size : 0, room > size, alignment};
    struct cg_large *large = cg_large_span_take(wish, site);
    return large ? place(large, large->region.base + offset, size, alignment, site) : NULL;
}

void *cg_large_alloc_fenced(size_t size, size_t alignment, enum cg_fence fence, cg_site site) {
    size_t page = cg_page_size();
    struct cg_large *large =
        size > largest_size || alignment > page
            ? NULL
            : cg_large_span_take_fenced(size + alignment + CG_LARGE_GUARD_BYTES,
                                        fence != CG_FENCE_AFTER, site);
    if (!large)
        return NULL;
    uintptr_t base = large->region.base, end = base + large->region.bytes;
    bool is_tight = fence == CG_FENCE_TIGHT && alignment == CG_MIN_ALIGNMENT;
    uintptr_t start =
        fence == CG_FENCE_BEFORE ? base : cg_align_down(end - size, is_tight ? 1 : alignment);
    void *block = place(large, start, size, alignment, site);
    if (fence == CG_FENCE_BEFORE)
        cg_page_trap_adopt(&large->trap, base - page, base);
    else if (fence == CG_FENCE_AFTER || start + size == end)
        cg_page_trap_adopt(&large->trap, end, end + page);
    else
        cg_page_trap_set(&large->trap, end - page, end, CG_TRAP_STORES);
    return block;
}

void cg_heap_trap_freed_blocks(void) {
    traps_freed_blocks = true;
}

/* glibc unmaps such a block, so a program need not undo its own mprotect. */
static void unprotect(struct cg_large *large) {
    cg_pages_protect((void *)large->region.base, large->region.bytes, PROT_READ | PROT_WRITE);
    large->is_protected = large->was_protected = false;
}

void cg_large_free(struct cg_large *large, cg_site site) {
    cg_page_trap_forget(&large->trap);
    if (large->is_paged || large->was_protected || !large->area)
        unprotect(large);
    cg_large_verify(large, site);
    cg_large_begin_change(large);
    bool was_freed = atomic_exchange(&large->is_freed, true);
    if (!was_freed) {
        large->freed = site;
        cg_spans_count_use(0, large->size);
        bool fills_all = cg_fills_with_nan() && large->area;
        large->is_hollow = !large->area || (!fills_all && !cg_large_is_spoiled(large) &&
                                            large->size > cg_quarantine_bytes / 2);
        if (large->has_foreign_pages) /* the fill could reach a file, or another process */
            large->has_lost_guards = true;
        large->is_closed = traps_freed_blocks && large->region.is_fenced && !large->has_lost_guards;
        if (!large->has_lost_guards && !large->is_closed)
            cg_freed_fill(large->start,
                          fills_all ? large->size : cg_min(large->size, CG_LARGE_GUARD_BYTES));
    }
    cg_large_end_change(large);
    struct cg_block block;
    if (was_freed) /* by another thread, this instant */
        cg_tell_bad_free(large->start, cg_large_block(large, &block) ? &block : NULL, site);
    else
        cg_large_span_give(large, site);
}

/* A buffer that is appended to has its guard verified and written anew at every step. */
enum {
    RESIZED_GUARD_BYTES = 256
};

void *cg_large_resize(struct cg_large *large, size_t size, cg_site site) {
    if (large->is_paged || large->was_protected)
        unprotect(large);
    cg_large_span_unfence(large);
    cg_large_verify(large, site);
    if (size > largest_size || large->is_paged || cg_large_is_spoiled(large))
        return NULL;
    size_t offset = large->start - large->region.base;
    size_t needed = offset + size + CG_LARGE_GUARD_BYTES;
    cg_large_begin_change(large);
    bool fits = size >= large->size && needed <= large->region.bytes;
    if (!fits) {
        cg_unlock(&large->lock); /* the odd version keeps sweeps away while pages go */
        fits = cg_large_span_resize(large, needed);
        cg_large_begin_change(large);
    }
    if (fits) {
        cg_spans_count_use(size, large->size);
        atomic_store_explicit(&large->start, large->region.base + offset, memory_order_release);
        /* Growth tends to repeat, and the unlock would wait for the next guard's cold lines. */
        for (size_t at = 0; size > large->size && at <= RESIZED_GUARD_BYTES; at += CG_CACHE_LINE)
            __builtin_prefetch((void *)(large->start + size + (size - large->size) + at), 1);
        atomic_store_explicit(&large->size, size, memory_order_release);
        atomic_store_explicit(&large->back_guard_bytes, RESIZED_GUARD_BYTES, memory_order_release);
        atomic_store_explicit(&large->allocated, site, memory_order_release);
        cg_guard_fill(large->start + size, RESIZED_GUARD_BYTES);
    }
    cg_large_end_change(large);
    return fits ? (void *)large->start : NULL;
}
