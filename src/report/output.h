/* Where reports go. One thread at a time composes and writes, between begin and end. */
#pragma once

#include "base/text.h"

/* False if this thread is writing a report already: it failed there, or a signal interrupted it. */
bool cg_output_begin(void);
void cg_output_end(void);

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
