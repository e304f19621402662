/* The wording that all formats share. None ends its line. */
#pragma once

#include "cli/report/merge.h"
#include "cli/report/page.h"

void cg_put_count(const struct cg_page *page, double count, const char *one, const char *many);
void cg_put_bytes(const struct cg_page *page, double bytes);
/* "solver.c:12 in step" */
void cg_put_frame(const struct cg_page *page, const json_t *frame);
/* "HOST bug: transfer-overrun" */
void cg_put_title(const struct cg_page *page, const json_t *record);
/* "rank 2 (pid 7 on node1)" */
void cg_put_process(const struct cg_page *page, const struct cg_process *process);
/* "Hit by ranks 0-3, 9 times in all; first by ..." */
void cg_put_hits(const struct cg_page *page, const struct cg_entry *entry);
/* A related or recent call, without its place. */
void cg_put_call(const struct cg_page *page, const json_t *call);
void cg_put_role(const struct cg_page *page, const json_t *related);
/* What one site of a census holds, and where it is. */
void cg_put_holding(const struct cg_page *page, const json_t *site);
void cg_put_census_totals(const struct cg_page *page, const struct cg_process *process);
/* Why an unfinished or missed process leaves the result open. */
void cg_put_gap(const struct cg_page *page, const struct cg_process *process);
void cg_put_verdict(const struct cg_page *page, const struct cg_merge *merge);

/* What the call at `at` has to do with the finding. */
const char *cg_heading_of_at(const json_t *record);
const char *cg_heading_of_allocation(const json_t *buffer);
bool cg_process_is_gap(const struct cg_process *process);
