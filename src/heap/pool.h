/* Memory for chunks, shared by all classes. It is never unmapped, so a sweep may always read it. */
#pragma once

#include "heap/span.h"

enum {
    CG_CHUNK_BYTES = 512 * 1024
};

struct cg_plot {
    struct cg_plot *next, *older;
    uintptr_t base;      /* of CG_CHUNK_BYTES, with any contents */
    bool has_lost_pages; /* in a fork */
};

/* Every plot, in use or not; follow `older`. */
struct cg_plot *cg_plots(void);
/* NULL if memory ran out. */
struct cg_plot *cg_pool_take(void);
void cg_pool_give(struct cg_plot *plot);
/* Returns the pages of the other idle plots to the system. Hold no lock. */
void cg_pool_trim(size_t kept_plots);
