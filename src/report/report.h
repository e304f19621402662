/* Publishes findings and ends the run. None of it calls malloc; a signal handler may use it. */
#pragma once

#include "report/finding.h"

/* Writes a finding or a note, unless the same one came from the same site before. A finding then
 * ends the process, unless halt_on_error is off. */
void cg_report(const struct cg_finding *finding);

/* The function may fill in a finding's buffer just before it is written. */
void cg_report_name_buffers_with(void (*namer)(struct cg_block *buffer));

/* At the first CUDA call: writes the log's start record, once. */
void cg_report_start(void);
/* At the first one that succeeds: only then has anything been checked. */
void cg_report_working_call(void);

/* Writes the summary, once, if the process used CUDA or has something to say. Then ends the
 * process with the findings' exit status if there were any; else returns. */
void cg_report_finish(void);

/* For require_checked, at the end of a process that never used CUDA. The command judges all its
 * processes together; without it, this one ends with the findings' status if it `is_judged`. */
void cg_report_nothing_checked(bool is_judged);

/* The child of a fork has no findings yet, and no log records. */
void cg_report_after_fork(void);
