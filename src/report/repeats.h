/* One report for each site: later occurrences are only counted. Used under the output lock. */
#pragma once

#include "report/finding.h"

bool cg_repeats_is_first(const struct cg_finding *finding);
/* Whether this very note was offered before. Needs no lock, and may forget. */
bool cg_repeats_is_known_note(const struct cg_finding *note);
/* Says how often each finding that came more than once did. */
void cg_repeats_write(void);
void cg_repeats_after_fork(void);
