/* What a project has accepted: a file of suppressions, and the bugs of a baseline. */
#pragma once

#include "cli/report/merge.h"

/* Ends the program with CG_STATUS_USAGE on a bad file. */
struct cg_suppression *cg_gate_read_suppressions(const char *path);
/* Counts a use of the entry that hides the record, if one does. */
bool cg_gate_hides(struct cg_suppression *list, const json_t *record);
/* Adds a remark for each entry that matched nothing, here or in the logged runs. */
void cg_gate_name_unused(struct cg_merge *merge);

/* Marks the entries that the baseline holds, and adds a remark for each bug that is gone. */
void cg_gate_compare(struct cg_merge *merge, const struct cg_merge *baseline);
