/* The doctor's output: remarks under headings, wrapped, on standard output. */
#pragma once

#include "base/compiler.h"

enum cg_severity {
    CG_FINE,
    CG_NOTE,    /* worth knowing; nothing to change */
    CG_WARNING, /* less is checked, or the program may fail */
    CG_PROBLEM, /* cuguard will not work */
    CG_SEVERITIES
};

/* Comes before the first remark. */
void cg_remark_heading(const char *title);
void cg_remark(enum cg_severity severity, const char *format, ...) CG_PRINTF(2);
/* Another program's output, indented under the last remark. */
void cg_remark_quote(const char *text);
/* The last line. Returns the exit status. */
int cg_remark_verdict(bool is_simulated);
