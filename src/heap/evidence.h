/* Reads watched bytes, and hands what is wrong to the observer. */
#pragma once

#include "heap/heap.h"

/* Damage this near an edge counts as reaching it: a written byte may equal the pattern by chance.
 */
enum {
    CG_EDGE_BYTES = 4
};

/* Bytes that should hold the pattern: at most CG_MAX_WATCHED_BYTES. */
struct cg_zone {
    uintptr_t start;
    size_t bytes;
    bool may_be_protected; /* it begins in a page that the program may have protected */
    bool is_freed;         /* it may hold NaN in place of the pattern */
};

/* Widens `damage`, zeroed at first, by this zone's; zones come in order of address. */
void cg_zone_inspect(const struct cg_zone *zone, struct cg_damage *damage);
void cg_zone_repair(const struct cg_zone *zone);
void cg_tell_unchecked(void);

/* Call these with no lock held. */
void cg_tell_damage(const struct cg_heap_damage *found, cg_site site);
void cg_tell_bad_free(uintptr_t address, const struct cg_block *block, cg_site site);
bool cg_tell_mismatch(const struct cg_block *block, enum cg_heap_family family, const char *entry,
                      cg_site site);
bool cg_may_release_marked(const struct cg_block *block, cg_site site);
enum cg_fence cg_ask_for_fence(size_t size, size_t alignment, cg_site site);
void cg_tell_fenced(uintptr_t start, enum cg_fence fence);
