/* Reads a log one record at a time. */
#pragma once

#include "cli/report/merge.h"

/* Adds the records of a file, or of standard input for "-". Warns of a cut-off line and goes on;
 * ends the program with CG_STATUS_USAGE on input that is no log it can read. */
void cg_log_read(struct cg_merge *merge, const char *path);
