/* The file for reports that neither standard error nor the text log would take. */
#pragma once

#include "base/text.h"

/* Appends to cuguard-PID.log in the current folder, or else in /tmp, and returns its path. NULL on
 * failure, and always in a set-uid program. Call it under the output lock. */
const char *cg_spare_log_append(const struct cg_text *report);
