/* Where a large block lies. It gets a mapping of its own between two fences, whose addresses stay
 * unused for long after its release. But a site that frees many such blocks would pay for fresh
 * pages each time, so its blocks come from a pool; and so do all once mappings grow scarce. */
#pragma once

#include "base/lock.h"
#include "heap/classes.h"
#include "heap/large.h"
#include "heap/pool.h"
#include "heap/region.h"

enum {
    CG_LARGE_GUARD_BYTES = CG_MAX_WATCHED_BYTES
};

struct cg_large {
    struct cg_span span;
    /* Held to read or write the guards, so that a sweep never meets an unmapped page. */
    struct cg_lock lock;
    _Atomic unsigned version; /* odd while the block changes */
    _Atomic uintptr_t start;  /* 0 without a block */
    _Atomic size_t size;
    _Atomic uint32_t front_guard_bytes, back_guard_bytes; /* less beside a fence */
    _Atomic cg_site allocated, freed;
    _Atomic bool is_freed, is_marked;
    bool is_paged;
    bool is_hollow;           /* freed, and only its start is kept */
    bool is_closed;           /* freed, and under a trap in place of the pattern */
    _Atomic bool owns_fences; /* so that an address in one leads to the block */
    struct cg_page_trap trap;
    /* What the program has done to the pages. */
    _Atomic bool was_protected; /* anywhere; the next, where a guard lies */
    _Atomic bool is_protected, is_kept_from_children, has_lost_guards;
    _Atomic bool has_foreign_pages; /* another mapping lies over some, perhaps a file's */

    struct cg_area *area; /* NULL for a mapping of its own */
    struct cg_region region;
    struct cg_large *next_spare;
};

static inline void cg_large_begin_change(struct cg_large *large) {
    cg_lock(&large->lock);
    large->version |= 1;
}

static inline void cg_large_end_change(struct cg_large *large) {
    large->version++;
    cg_unlock(&large->lock);
}

/* glibc would unmap such a block, so the next one must not inherit what was done to its pages. */
static inline bool cg_large_is_spoiled(const struct cg_large *large) {
    return large->is_kept_from_children || large->has_lost_guards || large->has_foreign_pages;
}

/* Tells the observer of any damage. */
void cg_large_verify(struct cg_large *large, cg_site site);

/* A span with no block yet. NULL if memory ran out. */
struct cg_large *cg_large_span_take(struct cg_wish wish, cg_site site);
/* The same, between fences that it owns. Unless it `insists`, NULL where a pool would do better. */
struct cg_large *cg_large_span_take_fenced(size_t bytes, bool insists, cg_site site);
/* Ends its trap, and leaves the fences to the region. */
void cg_large_span_unfence(struct cg_large *large);
/* Makes it hold that many bytes, perhaps at a new base, without copying. Hold no lock. */
bool cg_large_span_resize(struct cg_large *large, size_t bytes);
/* Takes the span of a block that was just freed. */
void cg_large_span_give(struct cg_large *large, cg_site site);
