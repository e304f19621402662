#include "check/launch.h"

#include "check/cuda_guards.h"
#include "check/failure.h"
#include "check/launch_log.h"
#include "check/services.h"
#include "report/history.h"
#include "report/report.h"

static struct cg_cuda_block *guarded_block_at(uintptr_t address) {
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    return record && record->state == CG_CUDA_LIVE && record->block.back_guard_bytes ? record
                                                                                     : NULL;
}

void cg_launch_prepare(const struct cg_call *call, const struct cg_launch *launch) {
    cg_count(CG_COUNT_LAUNCHES);
    for (size_t i = 0; i < launch->pointer_count; i++) {
        struct cg_cuda_block *record = guarded_block_at(launch->pointers[i]);
        if (record)
            cg_cuda_guards_before_launch(call, record);
    }
}

uint64_t cg_launch_queued(const struct cg_call *call, const struct cg_launch *launch) {
    uint64_t moment = cg_order_queued(launch->stream);
    const struct cg_launch_site site = {
        call->entry, launch->kernel, launch->stream, call->site, moment, moment, 1};
    cg_launch_log_add(&site);
    for (size_t i = 0; i < launch->pointer_count; i++) {
        struct cg_cuda_block *record = guarded_block_at(launch->pointers[i]);
        if (record)
            cg_cuda_guards_given(record, &site);
    }
    return moment;
}

/* These limits hold on every GPU. An empty launch is left out: it is how many programs handle n =
 * 0. */
static bool is_impossible(const struct cg_launch *launch) {
    const unsigned *threads = launch->threads;
    const unsigned *grid = launch->grid;
    return threads[0] > 1024 || threads[1] > 1024 || threads[2] > 64 ||
           threads[0] * threads[1] * threads[2] > 1024 || grid[0] > INT32_MAX ||
           grid[1] > UINT16_MAX || grid[2] > UINT16_MAX;
}

void cg_launch_refused(const struct cg_call *call, const struct cg_launch *launch, int error) {
    if (error != CG_ERROR_INVALID_VALUE || !is_impossible(launch)) {
        cg_failure_note(call, error, 0);
        return;
    }
    struct cg_finding finding = cg_failure_at(call, CG_IMPOSSIBLE_LAUNCH, error);
    for (int axis = 0; axis < 3; axis++) {
        finding.grid[axis] = launch->grid[axis];
        finding.threads[axis] = launch->threads[axis];
    }
    cg_report(&finding);
}
