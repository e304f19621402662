/* The log's record of who holds memory. */
#pragma once

#include "memory/block.h"

enum {
    CG_CENSUS_SITES = 4
};

struct cg_holding {
    cg_site site;
    enum cg_space space;
    uint64_t blocks, bytes;
    uint64_t growth_bytes; /* since the site was first counted; 0 unless it is growing */
    uint64_t lost_blocks;  /* by the latest scans for pointers */
};

/* Each list starts with its largest, and ends at the first entry with no blocks. */
struct cg_census {
    struct cg_holding totals[CG_SPACE_COUNT];
    struct cg_holding top[CG_CENSUS_SITES], growing[CG_CENSUS_SITES];
};

/* What to tell cg_stack_of was called at an allocation's site. */
static inline const char *cg_allocator_entry(enum cg_space space) {
    if (space == CG_SPACE_HEAP)
        return "malloc";
    if (space == CG_SPACE_PINNED)
        return "cuMemHostAlloc";
    return space == CG_SPACE_MANAGED ? "cuMemAllocManaged" : "cuMemAlloc";
}

void cg_census_record_write(const struct cg_census *census);
