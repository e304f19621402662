/* Who holds the live memory, by allocation site, and who keeps taking more. */
#pragma once

#include "report/finding.h"
#include "report/output/census_record.h"

typedef void cg_block_visitor(const struct cg_block *block, void *argument);

/* Visits the live heap and CUDA blocks. At exit, also those that the last context took with it.
 * Only device variables have a name. False if some could not be listed. */
bool cg_census_each_block(bool is_at_exit, cg_block_visitor *visit, void *argument);

/* Counts now, so that growth is known even in a short run. */
void cg_census_take(void);
/* For later records: how many of the site's blocks the leak check has found to be lost. */
void cg_census_note_lost(cg_site site, uint64_t blocks);

/* Adds the sites that hold the space's memory, and those that grow, to a failed allocation. */
void cg_census_explain(struct cg_finding *failure, enum cg_space space);

/* At the first CUDA call of a process. */
void cg_census_start(void);
/* Writes a record to the log if one is due. For one thread, a few times a second. */
void cg_census_tick(void);
