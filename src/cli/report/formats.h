/* The forms that a merged report can take. */
#pragma once

#include "cli/report/prose.h"
#include <stdio.h>

typedef void cg_report_writer(FILE *file, const struct cg_merge *merge);
cg_report_writer cg_write_text, cg_write_sarif, cg_write_junit, cg_write_html;

/* Writes XML or HTML, with an escaped text for each %s, the only conversion. All that comes from a
 * log goes through here. */
void cg_mark(FILE *file, const char *markup, ...) CG_PRINTF(2);

/* The finding's buffer, with the bytes that were accessed or damaged. Nothing if it has none. */
void cg_draw_buffer(FILE *file, const json_t *record);
/* Memory by site over time, for a process that has samples. */
void cg_draw_memory(FILE *file, const struct cg_process *process);
