/* Loads and stores of host code that went wrong, as a signal or ASan tells of them. */
#pragma once

#include "asan/asan.h"
#include "check/call.h"

/* Reports a faulting access to memory that cuguard knows the host may not touch; false for any
 * other address. Signal-safe. */
bool cg_access_explain_fault(const void *signal_context, const struct cg_access *access);

/* For a fault that nothing has recovered from: also blames a freed block or a failed allocation. */
bool cg_access_explain_fatal_fault(cg_site site, const struct cg_access *access);

/* Makes a finding of a report of ASan's. */
void cg_access_report_asan(const struct cg_asan_error *error);
