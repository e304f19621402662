/* Where reports go. */
#pragma once

#include "base/text.h"

/* Runs the writer under the output lock, with signals held back and on a stack of its own, since
 * the caller's may be nearly full. False if this thread is writing already, and has failed there.
 */
bool cg_output_run(void (*writer)(const void *argument), const void *argument);

/* The one large buffer, emptied. */
struct cg_text cg_output_buffer(void);

bool cg_output_has_colour(void);
bool cg_output_has_log(void);
/* To the text log if there is one that works; else to standard error, or the command's. */
void cg_output_text(const struct cg_text *text);
/* The same, but only for a writer. Returns the text log's path, if it went there. */
const char *cg_output_report(const struct cg_text *report);
/* Appends whole records to the log, in one write. Says once if that fails. */
void cg_output_records(const struct cg_text *records);

/* One line of text, with cuguard's prefix; an alert never goes to a log. May be called at any time.
 */
#define cg_output_line(...) cg_output_say(false, __VA_ARGS__)
#define cg_output_alert(...) cg_output_say(true, __VA_ARGS__)
void cg_output_say(bool is_alert, const char *format, ...) CG_PRINTF(2);

/* Fixes the logs' folder against later changes of directory. Ends the process if a pattern is bad.
 */
void cg_output_start(void);
/* Expands the logs' patterns, if no write has yet. Ends the process if a variable is missing, which
 * is no fault in a process that never uses CUDA, such as mpirun. */
void cg_output_require_paths(void);
void cg_output_after_fork(void);
