/* Explains a signal that is about to end the process. */
#pragma once

#include "model/call.h"

/* Each reports its evidence of corruption as a finding; false if there is none. Signal-safe. */
bool cg_crash_find_damaged_local(const struct cg_crash *crash);
bool cg_crash_explain_fault(const struct cg_crash *crash);

/* For a crash without such evidence. */
void cg_crash_write_note(const struct cg_crash *crash);
