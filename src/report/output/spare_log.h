/* The file for reports that neither standard error nor the text log would take. */
#pragma once

#include "base/text.h"

/* Appends to cuguard-PID.log in the current folder, or else in /tmp; never in a set-uid program.
 * For one thread at a time. */
void cg_spare_log_append(const struct cg_text *report);
