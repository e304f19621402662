/* Publishes findings and ends the run. None of it calls malloc; a signal handler may use it. */
#pragma once

#include "report/finding.h"

/* Writes a finding or a note, unless the same one came from the same site before. A finding then
 * ends the process, unless halt_on_error is off. */
void cg_report(const struct cg_finding *finding);

/* The function may fill in a finding's buffer just before it is written. */
void cg_report_name_buffers_with(void (*namer)(struct cg_block *buffer));

/* Writes the log's start record, once. */
void cg_report_start(void);

/* Writes the summary, once, if the process used CUDA or has something to say. Then ends the
 * process with the findings' exit status if there were any; else returns. */
void cg_report_finish(void);

/* The child of a fork has no findings yet, and no log records. */
void cg_report_after_fork(void);
