/* Publishes findings and ends the run. None of it calls malloc; a signal handler may use it. */
#pragma once

#include "memory/array.h"
#include "report/finding.h"

/* Writes a finding or a note, unless the same one came from the same site before. A finding then
 * ends the process, unless halt_on_error is off. */
void cg_report(const struct cg_finding *finding);

/* Turns halt_on_error off, until a fork. */
void cg_report_keep_going(void);

/* The function may fill in a finding's buffer just before it is written. */
void cg_report_name_buffers_with(void (*namer)(struct cg_block *buffer));

/* The function may tell which Fortran array the buffer is, or its part at that address. */
typedef bool cg_array_finder(const struct cg_block *buffer, uintptr_t address,
                             struct cg_array *array);
void cg_report_find_arrays_with(cg_array_finder *finder);

/* The function runs last, when a finding ends the process. It may do that itself, by `end`, which
 * can serve as a signal's handler. */
void cg_report_flush_with(void (*flush)(void (*end)(int signal), bool is_forked));

/* At the first CUDA call: writes the log's start record, once. */
void cg_report_start(void);
/* At the first one that succeeds: only then has anything been checked. */
void cg_report_working_call(void);

/* Writes the summary, once, if the process used CUDA or has something to say. Then ends the
 * process with the findings' exit status if there were any; else returns. */
void cg_report_finish(void);

/* At the very end: finishes, and does what a cuguard command would, if there is none. A program
 * takes on the findings of its forked workers; logs that nothing was checked, if it `heads_run`;
 * and fails require_checked, if it `is_judged`. */
void cg_report_conclude(bool heads_run, bool is_judged);
bool cg_report_may_change_status(void);

/* Whether a summary is due. */
bool cg_report_is_open(void);
/* Writes the summary, and returns whether one was due. Ends the process if the exec would lose a
 * finding's status. */
bool cg_report_before_exec(void);
/* Starts the log anew, after that summary. */
void cg_report_after_failed_exec(void);

/* Ends a process in which NVIDIA's runtime has met the simulator. */
_Noreturn void cg_report_foreign_runtime(void);

/* The child of a fork has no findings yet, and no log records. */
void cg_report_after_fork(void);
