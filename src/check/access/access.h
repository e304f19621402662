/* Loads and stores of host code that went wrong, as a signal or ASan tells of them. */
#pragma once

#include "asan/asan.h"
#include "model/call.h"

/* Reports the finding of cg_failure_explains_null, if there is one. */
bool cg_access_explain_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                            bool for_device);

/* Reports a fatal fault that a device block, a freed block or a failed allocation explains; false
 * for any other. Signal-safe. */
bool cg_access_explain_fault(const void *signal_context, const struct cg_access *access);

/* Makes a finding of a report of ASan's. */
void cg_access_report_asan(const struct cg_asan_error *error);
