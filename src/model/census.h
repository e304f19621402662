/* Who holds the live memory, by allocation site, and who keeps taking more. */
#pragma once

#include "report/finding.h"
#include "report/output/census_record.h"

typedef void cg_block_visitor(const struct cg_block *block, void *argument);

/* Visits the live heap and CUDA blocks, and handles. Only device variables have a name. False if
 * some could not be listed. */
bool cg_census_each_block(cg_block_visitor *visit, void *argument);

struct cg_account {
    struct cg_holding held;
    uintptr_t sample_start; /* one of its blocks */
    size_t sample_size;
    uint64_t first_bytes, peak_bytes;
    unsigned peaks, peak_census; /* how many censuses saw a new peak, and which was the last */
};

/* Returns the number of blocks. */
size_t cg_census_take(void);
/* Most sites are of calls, and never hold a block. This finds the first from `*site` on that a
 * census has seen holding one, or that was noted. */
bool cg_census_next_holder(cg_site *site);
void cg_census_note_holder(cg_site site);
/* By the latest census. */
struct cg_account cg_census_account(cg_site site);
/* For later records: how many of the site's blocks the leak check has found to be lost. */
void cg_census_note_lost(cg_site site, uint64_t blocks);

/* Adds the sites that hold the space's memory, and those that grow, to a failed allocation. */
void cg_census_explain(struct cg_finding *failure, enum cg_space space);

/* At the first CUDA call of a process. */
void cg_census_start(void);
/* Writes a record to the log if one is due. For one thread, a few times a second. */
void cg_census_tick(void);
/* At exit. From now on, the blocks that the last context took with it count as live. */
void cg_census_end(void);
