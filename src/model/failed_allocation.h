/* Each thread's latest failed allocations, which explain its null pointers. */
#pragma once

#include "model/call.h"

/* `result` is where the call stored, or would have stored, the address. A call that works, with
 * error 0, makes good an earlier failure of its own. */
void cg_allocation_returned(const struct cg_call *call, int error, enum cg_space space,
                            size_t bytes, const void *result);

/* A null pointer plus this offset is being used where memory for the host, or for the device, is
 * needed. If a failed allocation explains it, fills in that finding. */
bool cg_failure_explains_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                              bool for_device, struct cg_finding *finding);
