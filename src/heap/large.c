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

bool cg_large_block(struct cg_large *large, struct cg_block *block) {
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        unsigned version = large->version;
        *block = (struct cg_block){.start = large->start,
                                   .size = large->size,
                                   .space = CG_SPACE_HEAP,
                                   .is_freed = large->is_freed,
                                   .front_guard_bytes = CG_LARGE_GUARD_BYTES,
                                   .back_guard_bytes = CG_LARGE_GUARD_BYTES,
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
        {block->start - CG_LARGE_GUARD_BYTES, CG_LARGE_GUARD_BYTES, large->is_protected, false},
        {block->start, block->is_freed ? cg_min(block->size, CG_LARGE_GUARD_BYTES) : 0, false,
         true},
        {end, large->is_hollow ? 0 : CG_LARGE_GUARD_BYTES,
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

void cg_large_verify(struct cg_large *large, cg_site site) {
    struct cg_heap_damage found;
    cg_lock(&large->lock);
    bool is_damaged = check_locked(large, &found);
    cg_unlock(&large->lock);
    if (is_damaged)
        cg_tell_damage(&found, site);
}

void cg_large_expect(struct cg_large *large, enum cg_page_change change, uintptr_t start,
                     uintptr_t end) {
    if (change == CG_PAGES_PROTECTED)
        large->was_protected = true;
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

void *cg_large_alloc(size_t size, size_t room, size_t alignment, bool is_zeroed, cg_site site) {
    if (room > largest_size || alignment > largest_size)
        return NULL;
    size_t offset = cg_min(cg_max(alignment, CG_LARGE_GUARD_BYTES), CG_GRANULE_BYTES);
    const struct cg_wish wish = {offset + room + CG_LARGE_GUARD_BYTES,
                                 is_zeroed ? offset + size : 0, room > size};
    struct cg_large *large = cg_large_span_take(wish, alignment, site);
    if (!large)
        return NULL;
    uintptr_t start = large->region.base + offset;
    cg_spans_count_use(size, 0);
    cg_large_begin_change(large);
    large->start = start;
    large->size = size;
    large->allocated = site;
    large->freed = 0;
    large->is_freed = large->is_marked = large->is_hollow = false;
    large->is_paged = alignment >= CG_CLASS_PAGE_BYTES;
    cg_guard_fill(start - CG_LARGE_GUARD_BYTES, CG_LARGE_GUARD_BYTES);
    cg_guard_fill(start + size, CG_LARGE_GUARD_BYTES);
    cg_large_end_change(large);
    return (void *)start;
}

/* glibc unmaps such a block, so a program need not undo its own mprotect. */
static void unprotect(struct cg_large *large) {
    cg_pages_protect((void *)large->region.base, large->region.bytes, PROT_READ | PROT_WRITE);
    large->is_protected = large->was_protected = false;
}

void cg_large_free(struct cg_large *large, cg_site site) {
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
        if (!large->has_lost_guards)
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

void *cg_large_resize(struct cg_large *large, size_t size, cg_site site) {
    if (large->is_paged || large->was_protected)
        unprotect(large);
    cg_large_verify(large, site);
    if (size > largest_size || large->is_paged || cg_large_is_spoiled(large))
        return NULL;
    size_t offset = large->start - large->region.base;
    cg_large_begin_change(large);
    cg_unlock(&large->lock); /* the odd version keeps sweeps away while pages go */
    bool fits = cg_large_span_resize(large, offset + size + CG_LARGE_GUARD_BYTES);
    cg_large_begin_change(large);
    if (fits) {
        cg_spans_count_use(size, large->size);
        large->start = large->region.base + offset;
        large->size = size;
        large->allocated = site;
        cg_guard_fill(large->start + size, CG_LARGE_GUARD_BYTES);
    }
    cg_large_end_change(large);
    return fits ? (void *)large->start : NULL;
}
