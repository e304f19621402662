#pragma once

#include "model/call.h"

/* Once any call has met a sticky error, cuguard's own too, the first to come here gets the verdict.
 * `checked_buffers` says that the call is a copy whose host buffers passed their checks. */
void cg_events_judge_fault(const struct cg_call *call, bool checked_buffers);
