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
void cg_output_text(const struct cg_text *text);
/* Appends whole records to the log, in one write. Says once if that fails. */
void cg_output_records(const struct cg_text *records);

/* One line of text, with cuguard's prefix. May be called at any time. */
void cg_output_line(const char *format, ...) CG_PRINTF(1);

/* Fixes the log's path against later changes of directory. */
void cg_output_start(void);
