/* Where the program described a graph's copy or kernel: nodes do not remember it. */
#pragma once

#include "model/call.h"
#include "model/copy.h"
#include "model/launch.h"

void cg_recorded_note(const struct cg_call *call, const struct cg_transfer *transfer);
/* The latest call that described the same copy; else the call given. */
struct cg_related cg_recorded_origin(const struct cg_call *call,
                                     const struct cg_transfer *transfer);

/* Kernels count as the same if their names and pointers are. */
void cg_recorded_note_kernel(const struct cg_call *call, const char *name,
                             const struct cg_arguments *arguments);
struct cg_related cg_recorded_kernel_origin(const struct cg_call *call, const char *name,
                                            const struct cg_arguments *arguments);
