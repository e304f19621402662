#include "check/launch.h"

#include "base/options.h"
#include "check/cuda_guards.h"
#include "check/failure.h"
#include "check/launch_log.h"
#include "check/leak.h"
#include "check/resolve.h"
#include "check/traffic.h"
#include "check/trail.h"
#include "heap/heap.h"
#include "report/report.h"

/* A kernel need not use its arguments, so alone this is only a suspicion. */
CG_COLD static void note_freed_argument(const struct cg_call *call, struct cg_launch *launch,
                                        struct cg_cuda_block *record, uintptr_t address) {
    if (record->state == CG_CUDA_GONE && !cg_is_still_gone(record, address)) {
        cg_cuda_blocks_forget_gone(address, 1);
        return;
    }
    launch->strays = (struct cg_strays){.freed = address};
    if (record->given_after_free.site == call->site)
        return;
    record->given_after_free = (struct cg_given_launch){launch->kernel, call->site, 1};
    struct cg_finding note = cg_finding_at(call, CG_KERNEL_GIVEN_FREED);
    note.strength = CG_SUSPECTED;
    note.buffer = record->block;
    note.detail = launch->kernel;
    cg_report(&note);
}

CG_NOINLINE static void sort_unknown_pointer(struct cg_launch *launch, uintptr_t address,
                                             bool is_whole_argument) {
    const struct cg_cuda_block *registered = cg_registered_block_in(address, 1);
    struct cg_strays *strays = &launch->strays;
    if (registered && registered->state == CG_CUDA_LIVE)
        launch->reaches_host = true;
    else if (is_whole_argument && (!strays->argument || cg_heap_owns(address)))
        strays->argument = address;
    else if (!is_whole_argument && !strays->member)
        strays->member = address;
}

CG_HOT void cg_launch_sort_pointers(const struct cg_call *call, struct cg_launch *launch) {
    for (size_t i = 0; i < launch->pointer_count; i++) {
        uintptr_t address = launch->pointers[i];
        bool is_whole_argument = launch->whole_arguments >> i & 1;
        cg_leaks_used(address);
        struct cg_cuda_block *record = cg_cuda_block_at(address);
        if (!record) {
            sort_unknown_pointer(launch, address, is_whole_argument);
        } else if (record->state == CG_CUDA_LIVE) {
            launch->reaches_host |= record->block.space != CG_SPACE_DEVICE;
            if (!record->block.back_guard_bytes)
                continue;
            launch->records[launch->record_count++] = record;
            if (record->block.space != CG_SPACE_DEVICE || cg_options.exact)
                cg_cuda_guards_before_launch(call, record);
        } else if (record->block.is_freed && is_whole_argument) {
            note_freed_argument(call, launch, record, address);
        }
    }
}

CG_HOT uint64_t cg_launch_queued(const struct cg_call *call, const struct cg_launch *launch) {
    struct cg_stream *stream = launch->queue.stream;
    uint64_t moment = cg_order_queued(stream);
    const struct cg_launch_site site = {
        call->entry, launch->kernel, stream, call->site,    launch->pointer_count > 0,
        moment,      moment,         1,      launch->strays};
    cg_launch_log_add(&site);
    for (size_t i = 0; i < launch->record_count; i++)
        cg_cuda_guards_given(launch->records[i], &site);
    if (launch->reaches_host)
        cg_traffic_gate(call, stream, moment);
    if (cg_options.exact && stream)
        cg_trail_add(&site, launch->queue, launch->records, launch->record_count);
    return moment;
}

/* These limits hold on every GPU. An empty launch is left out: it is how many programs handle n =
 * 0. */
static bool is_impossible(const unsigned grid[3], const unsigned threads[3]) {
    return threads[0] > 1024 || threads[1] > 1024 || threads[2] > 64 ||
           threads[0] * threads[1] * threads[2] > 1024 || grid[0] > INT32_MAX ||
           grid[1] > UINT16_MAX || grid[2] > UINT16_MAX;
}

void cg_launch_refused(const struct cg_call *call, const unsigned grid[3],
                       const unsigned threads[3], int error) {
    if (error != CG_ERROR_INVALID_VALUE || !is_impossible(grid, threads)) {
        cg_failure_note(call, error, 0);
        return;
    }
    struct cg_finding finding = cg_failure_at(call, CG_IMPOSSIBLE_LAUNCH, error);
    finding.strength = CG_SUSPECTED; /* an autotuner finds the limit by trying */
    for (int axis = 0; axis < 3; axis++) {
        finding.grid[axis] = grid[axis];
        finding.threads[axis] = threads[axis];
    }
    cg_report(&finding);
}
