/* The allocator's memory, as it comes from the kernel. */
#pragma once

#include "heap/span.h"

enum {
    CG_FENCE_BYTES = CG_GRANULE_BYTES
};

/* Zeroed granules between two inaccessible fences, which stop a runaway write before it reaches
 * anyone's records. */
struct cg_region {
    uintptr_t base;
    size_t bytes;
    bool is_fenced; /* false once fences would use up too many of the kernel's mappings */
};

/* Whether so many regions exist that the next gets no fences. */
bool cg_regions_are_many(void);
void cg_regions_allow_many(void);
/* The second granule gets the alignment. */
bool cg_region_make(struct cg_region *region, size_t bytes, size_t alignment);

/* Undoes mlock, which would keep the pages and count against the program's limit. */
void cg_region_unlock(const struct cg_region *region);

/* The rest run other libraries' hooks, which may call malloc and free: hold no lock. */

/* Gives the memory back but keeps the addresses, which then read as zero. False for locked pages.
 */
bool cg_region_discard(uintptr_t start, size_t bytes);
/* The same, and undoes whatever the program did to the pages. */
void cg_region_renew(uintptr_t start, size_t bytes);
/* Undoes MADV_WIPEONFORK alone. */
void cg_region_stop_wiping(uintptr_t start, size_t bytes);
/* These three disown the addresses that they give up. */
void cg_region_destroy(const struct cg_region *region);
void cg_region_truncate(struct cg_region *region, size_t bytes);
/* Moves the pages, without copying, to a larger region. False leaves all as it was. */
bool cg_region_grow(struct cg_region *region, size_t bytes);
