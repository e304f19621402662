/* The forms that a merged report can take. */
#pragma once

#include "cli/report/prose.h"
#include <stdio.h>

/* Each format's name, and a glob for the first or last bytes of its reports. The default is first.
 */
#define CG_FORMATS(X)                                                                              \
    X(text, "*\ncuguard: @(* in [0-9]* process|INCOMPLETE: )*")                                    \
    X(sarif, "{*sarif*\"name\": \"cuguard\"*")                                                     \
    X(junit, "<?xml *<testsuite name=\"cuguard\"*")                                                \
    X(html, "<!DOCTYPE html>*<title>cuguard report</title>*")

typedef void cg_report_writer(FILE *file, const struct cg_merge *merge);
#define X(name, glob) cg_report_writer cg_write_##name;
CG_FORMATS(X)
#undef X

/* Writes XML or HTML, with an escaped text for each %s, the only conversion. All that comes from a
 * log goes through here. */
void cg_mark(FILE *file, const char *markup, ...) CG_PRINTF(2);

/* The finding's buffer, with the bytes that were accessed or damaged. Nothing if it has none. */
void cg_draw_buffer(FILE *file, const json_t *record);
/* Memory by site over time, for a process that has samples. */
void cg_draw_memory(FILE *file, const struct cg_process *process);
