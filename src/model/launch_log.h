/* Which launches may not have finished, by site: the suspects when a kernel goes wrong. */
#pragma once

#include "model/order.h"
#include "report/finding.h"

/* Arguments that would make a fault the host's. Each is an address, or 0. */
struct cg_strays {
    uintptr_t freed;            /* in a block that was freed by then */
    uintptr_t argument, member; /* in no CUDA block: a whole argument, and a word of a struct */
    bool has_null;
};

struct cg_launch_site {
    const char *entry;
    const char *kernel; /* NULL for a graph, or if the driver cannot name it */
    struct cg_stream *stream;
    cg_site site;
    bool has_pointers;
    uint64_t first, last; /* moments of the launches since it was last known to be idle */
    uint64_t count;
    struct cg_strays strays;
};

/* Records a launch in the calling thread's log. */
void cg_launch_log_add(const struct cg_launch_site *launch);

/* Copies out, oldest first, the sites with a launch after that moment; with `unfinished`, only
 * those not known to be complete. Returns how many. */
size_t cg_launch_log_select(struct cg_launch_site *sites, size_t capacity, uint64_t after,
                            bool unfinished);

/* Adds them to a finding, one entry for each line and kernel. */
void cg_launch_log_relate(struct cg_finding *finding, enum cg_role role,
                          const struct cg_launch_site *sites, size_t count);
