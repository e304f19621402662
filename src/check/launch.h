/* Kernel launches: which blocks a kernel is given, and shapes that can never run. */
#pragma once

#include "check/call.h"
#include "check/order.h"

enum {
    CG_LAUNCH_POINTERS = 32
};

struct cg_launch {
    const char *kernel;
    struct cg_stream *stream;
    unsigned grid[3], threads[3];
    /* The words of its arguments that could be addresses. */
    size_t pointer_count;
    uintptr_t pointers[CG_LAUNCH_POINTERS];
};

/* Before the driver sees it. */
void cg_launch_prepare(const struct cg_call *call, const struct cg_launch *launch);
/* After the driver accepted it; returns its moment. */
uint64_t cg_launch_queued(const struct cg_call *call, const struct cg_launch *launch);
void cg_launch_refused(const struct cg_call *call, const struct cg_launch *launch, int error);
