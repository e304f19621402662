/* Which launches may not have finished, by site: the suspects when a kernel goes wrong. */
#pragma once

#include "check/order.h"
#include "report/finding.h"

struct cg_launch_site {
    const char *entry;
    const char *kernel; /* NULL for a graph, or if the driver cannot name it */
    struct cg_stream *stream;
    cg_site site;
    uint64_t first, last; /* moments of the launches since it was last known to be idle */
    uint64_t count;
};

/* Records a launch in the calling thread's log. NULL if memory ran out. */
struct cg_launch_site *cg_launch_log_add(const struct cg_launch_site *launch);

/* The moment of the latest launch of any thread, or 0; and whether it is known to be complete. */
uint64_t cg_launch_log_latest(void);
bool cg_launch_log_is_idle(void);

/* Adds as suspects, oldest first, the sites with a launch after that moment; with `unfinished`,
 * only those not known to be complete. Returns the oldest, or NULL. */
const struct cg_launch_site *cg_launch_log_suspect(struct cg_finding *finding, uint64_t after,
                                                   bool unfinished);
