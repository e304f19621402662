/* With exact=1, each launch is followed in its stream by a marker and by snapshots of the guards of
 * its device blocks. They tell which launch faulted or overran, and nothing waits for them. */
#pragma once

#include "model/launch.h"
#include "model/services.h"

void cg_trail_add(const struct cg_call *call, const struct cg_launch *launch,
                  const struct cg_launch_site *site);

/* Copies out each stream's first launch that did not finish. Returns 0 if the trail cannot tell. */
size_t cg_trail_unfinished(struct cg_launch_site *launches, size_t capacity);

/* The launch across which the block's guard broke; false if the trail cannot tell. */
bool cg_trail_find_damager(const struct cg_cuda_block *record, struct cg_launch_site *launch);

/* Markers and snapshots are about to become unreadable. */
void cg_trail_clear(void);
