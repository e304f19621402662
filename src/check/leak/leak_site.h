/* What the leak check knows of each allocation site, beyond what the census does. */
#pragma once

#include "memory/block.h"
#include <stdatomic.h>

struct cg_leak_site {
    /* Of CUDA blocks; kept up between counts. */
    _Atomic uint32_t live;
    /* A scan is due when the site holds this many more than `in_graphs`; 0 before the first. */
    _Atomic uint32_t due_at;
    /* How many it held when a graph last changed. Their loss proves nothing. */
    _Atomic uint32_t in_graphs, graph_changes;
    uint8_t owner;
    const char *_Atomic handle_maker; /* the entry, if it makes handles and no blocks */

    /* Not 0 if the next scan judges the site: that scan ends once fewer blocks are unreached. */
    uint32_t telling_misses, unreached;

    /* No pointer was found by its latest scan; nor, for those that are lost, by the one before. */
    uint32_t missed, lost, first_lost;
    uint64_t missed_bytes;

    /* Sites whose missed blocks point to one another form a tree, and are cleared together. */
    cg_site parent;
    atomic_bool is_cleared;

    atomic_bool is_late_call; /* no allocation: see cg_leaks_late_call */
};

/* By site; NULL while the check is off. */
extern CG_HIDDEN struct cg_leak_site *cg_leak_sites;
extern CG_HIDDEN cg_site cg_leak_site_room;

/* Site 0 takes those for which there is no room. It is never judged. */
static inline cg_site cg_leak_site_of(cg_site site) {
    return site < cg_leak_site_room ? site : 0;
}

static inline struct cg_leak_site *cg_leak_group_of(cg_site site) {
    while (cg_leak_sites[site].parent)
        site = cg_leak_sites[site].parent;
    return &cg_leak_sites[site];
}

/* The program has shown that it can find blocks to which a scan saw no pointer. */
static inline bool cg_leak_site_is_cleared(cg_site site) {
    return cg_leak_sites[site].is_cleared || cg_leak_group_of(site)->is_cleared;
}
