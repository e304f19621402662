/* Kernel launches: which blocks a kernel is given, and shapes that can never run. */
#pragma once

#include "check/call.h"
#include "check/launch_log.h"
#include "check/services.h"
#include "report/history.h"

enum {
    CG_LAUNCH_POINTERS = 32
};

struct cg_launch {
    const char *kernel;
    struct cg_queue queue;

    /* The words of its arguments that could be addresses, and a bit for each that is a whole
     * argument and not part of a struct. */
    size_t pointer_count;
    uintptr_t pointers[CG_LAUNCH_POINTERS];
    uint32_t whole_arguments;

    /* Zero at first, but for has_null; cg_launch_prepare fills in the rest. */
    struct cg_strays strays;
    bool reaches_host;
    size_t record_count;
    struct cg_cuda_block *records[CG_LAUNCH_POINTERS]; /* the guarded blocks that it is given */
};

void cg_launch_sort_pointers(const struct cg_call *call, struct cg_launch *launch);

/* Before the driver sees it. */
static inline void cg_launch_prepare(const struct cg_call *call, struct cg_launch *launch) {
    cg_count(CG_COUNT_LAUNCHES);
    launch->record_count = 0;
    if (launch->pointer_count)
        cg_launch_sort_pointers(call, launch);
}

/* After the driver accepted it; returns its moment. */
uint64_t cg_launch_queued(const struct cg_call *call, const struct cg_launch *launch);
void cg_launch_refused(const struct cg_call *call, const unsigned grid[3],
                       const unsigned threads[3], int error);
