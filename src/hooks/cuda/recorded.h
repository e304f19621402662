/* Where the program described a copy that a graph will make: nodes do not remember it. */
#pragma once

#include "model/call.h"
#include "model/copy.h"

void cg_recorded_note(const struct cg_call *call, const struct cg_transfer *transfer);
/* The latest call that described the same copy; else the call given. */
struct cg_related cg_recorded_origin(const struct cg_call *call,
                                     const struct cg_transfer *transfer);
