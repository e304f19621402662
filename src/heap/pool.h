/* Runs of granules, from areas that are never unmapped, so that a sweep may always read them. The
 * lowest run that fits is taken, which keeps the pages in use together. */
#pragma once

#include "heap/span.h"

/* Apart, so that a write which runs on from a chunk meets only chunks. */
enum cg_pool {
    CG_POOL_OF_SMALL_CHUNKS, /* every page of these is written, so they may be huge ones */
    CG_POOL_OF_CHUNKS,
    CG_POOL_OF_BLOCKS,
    CG_POOLS
};

struct cg_plot {
    struct cg_area *area;
    uintptr_t base;
    size_t bytes;
};

/* Each pool keeps the pages of this many idle bytes, and of a quarter of those in use; and more,
 * once pages that it gave back were needed again, until another pool grows. */
extern CG_HIDDEN _Atomic size_t cg_pool_idle_bytes;

struct cg_wish {
    size_t bytes;
    size_t zeroed_bytes; /* at the start; pages that read as zero anyway stay untouched */
    bool will_grow;
    size_t alignment; /* of the second granule, as in a region; 0 for any */
};

/* False if memory ran out. */
bool cg_pool_take(enum cg_pool pool, struct cg_plot *plot, struct cg_wish wish);
/* In place, to whole granules. False, with nothing changed, if there is no room. */
bool cg_pool_resize(struct cg_plot *plot, size_t bytes);
void cg_pool_give(const struct cg_plot *plot);

/* Returns the pages beyond that allowance to the system. The process is about to need that many
 * bytes elsewhere; SIZE_MAX asks for all idle pages. Hold no lock. */
void cg_pools_trim(size_t needed_bytes);

/* In a forked child: whether some of their pages were not inherited, and their mending. */
bool cg_pools_have_holes(void);
void cg_pools_fill_holes(void);
