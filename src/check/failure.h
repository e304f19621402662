/* Calls that failed. A failure is a suspicion, until its result is used. */
#pragma once

#include "check/call.h"

struct cg_finding cg_failure_at(const struct cg_call *call, enum cg_problem problem, int error);

/* Errors that belong to an earlier kernel, or to the runtime's start or end, get no note. */
void cg_failure_note(const struct cg_call *call, int error, size_t bytes);

/* A note, in a process that uses CUDA. Called from inside malloc. */
void cg_failure_of_malloc(size_t bytes, cg_site site);

/* `result` is where the call would have stored the address. */
void cg_failure_of_allocation(const struct cg_call *call, int error, enum cg_space space,
                              size_t bytes, const void *result);
void cg_failure_forget_if_retried(const struct cg_call *call, enum cg_space space,
                                  const void *result);

/* A null pointer plus this offset is being used where memory for the host, or for the device, is
 * needed. If this thread's last failed allocation explains it, reports that and returns true. */
bool cg_failure_explains_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                              bool for_device);
