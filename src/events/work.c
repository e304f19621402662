#include "model/work.h"
#include "base/options.h"
#include "canary/locals.h"
#include "check/access/arguments.h"
#include "check/access/tensor.h"
#include "check/access/transfer.h"
#include "check/access/trap.h"
#include "check/access/unwritten.h"
#include "check/fault/failure.h"
#include "check/fault/fault.h"
#include "check/guards/cuda_guards.h"
#include "check/guards/sweep.h"
#include "check/guards/tensor_slack.h"
#include "check/leak/leak.h"
#include "check/lifetime/release.h"
#include "check/race/branches.h"
#include "check/race/flight.h"
#include "check/race/messages.h"
#include "check/race/streams.h"
#include "events/events.h"
#include "events/fault.h"
#include "model/reach.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/trail.h"
#include "trap/watchpoints.h"

CG_HOT void cg_event_will_wait(const struct cg_call *call, bool is_query) {
    if (cg_glance)
        cg_glance_again();
    if (cg_flights_any() && (!is_query || cg_flights_include_fresh))
        cg_flights_review(call, is_query ? CG_BEFORE_QUERY : CG_BEFORE_WAIT);
}

CG_HOT void cg_event_completed(const struct cg_call *call, bool is_partly_unseen) {
    if (cg_flights_any())
        cg_flights_retire(call);
    cg_work_after_wait();
    if (is_partly_unseen) {
        cg_order_host_may_know(call->began);
        cg_flights_drop_landed();
    }
    cg_sweep_after_wait(call);
    cg_leaks_after_wait(call);
}

void cg_event_host_function_reached(uint64_t moment) {
    cg_flights_retire(&(struct cg_call){0});
    cg_flights_enter_function(moment);
}

void cg_event_host_function_returned(void) {
    cg_flights_leave_function();
}

static bool is_pageable(const struct cg_side *side) {
    return cg_side_is_on_host(side) && side->space != CG_SPACE_PINNED && !cg_side_pinning(side);
}

CG_HOT bool cg_event_will_copy(const struct cg_call *call, struct cg_transfer *transfer) {
    cg_count(CG_COUNT_COPIES);
    cg_leaks_used(transfer->to.extent.start);
    cg_leaks_used(transfer->from.extent.start);
    bool is_sound =
        !CG_UNLIKELY(cg_locals_may_exist()) || cg_locals_check(&call->caller, call->entry);
    if ((CG_UNLIKELY(cg_tensors_any()) && !cg_transfer_admit_tensors(call, transfer)) ||
        !cg_transfer_admit(call, transfer))
        return false;
    if (CG_UNLIKELY(cg_watchpoints_in_use) &&
        (is_pageable(&transfer->to) || is_pageable(&transfer->from)))
        cg_watchpoints_will_copy(cg_transfer_bytes(transfer));
    if (transfer->to.space != CG_SPACE_DEVICE)
        is_sound &= cg_sweep_side(call, &transfer->to);
    if (transfer->from.space != CG_SPACE_DEVICE)
        is_sound &= cg_sweep_side(call, &transfer->from);
    transfer->is_doubtful = !is_sound;
    if (CG_UNLIKELY(cg_options.strict) && transfer->to.claim)
        cg_unwritten_excuse(transfer->to.extent.start);
    if (call->is_captured)
        return true;
    if (CG_UNLIKELY(cg_requests_any())) {
        cg_busy_check_side(call, &transfer->from, false);
        cg_busy_check_side(call, &transfer->to, true);
    }
    if (cg_streams_may_race(call))
        cg_streams_check_copy(call, transfer);
    if (transfer->form == CG_PLAIN_COPY)
        cg_event_will_wait(call, false);
    if (cg_flights_any()) {
        if (transfer->form != CG_PLAIN_COPY && cg_flights_include_fresh)
            cg_flights_review(call, CG_BEFORE_WORK); /* first, since it may find the tables */
        cg_flights_note_copy(call, &transfer->to);
    }
    if (transfer->form == CG_ASYNC_COPY || (transfer->form == CG_GRAPH_COPY && !cg_chosen_flight))
        cg_flight_choose(call, transfer);
    const struct cg_side *from = &transfer->from;
    if (from->record && from->space == CG_SPACE_DEVICE && cg_transfer_blocks(transfer) &&
        cg_cuda_guards_are_stale(from->record))
        cg_cuda_guards_read_ahead(call, from);
    return true;
}

CG_INLINE void note_contents(const struct cg_call *call, const struct cg_transfer *transfer) {
    if (CG_UNLIKELY(cg_forgiven_overrun))
        cg_transfer_repair();
    enum cg_space from = transfer->from.space;
    if (from && from != CG_SPACE_DEVICE && !cg_side_is_on_host(&transfer->to))
        cg_reach_note_upload(call, transfer);
}

CG_INLINE void note_user(const struct cg_call *call, struct cg_cuda_block *record) {
    if (record && call->stream && (uintptr_t)record->owner != call->stream->context->node.key)
        CG_STORE(record->is_copied_by_other_context, true);
}

CG_INLINE void note_pending(const struct cg_call *call, const struct cg_transfer *transfer,
                            uint64_t moment) {
    const struct cg_side *to = &transfer->to;
    note_user(call, to->record);
    note_user(call, transfer->from.record);
    cg_work_queued(call, call->stream, CG_WORK_COPY, moment);
    if (cg_side_is_on_host(to) && to->extent.span) {
        cg_work_writes_host(call, moment, to->extent.start, to->extent.span);
        cg_flights_overwritten(call, to->extent.start, to->extent.span);
    }
    if (cg_chosen_flight)
        cg_flight_watch(call, moment);
    if (cg_streams_may_race(call))
        cg_streams_note_copy(call, transfer, moment);
}

CG_HOT void cg_event_copied(const struct cg_call *call, const struct cg_transfer *transfer) {
    const struct cg_side *from = &transfer->from;
    uint64_t moment = cg_order_queued(call->stream);
    note_contents(call, transfer);
    if (CG_UNLIKELY(cg_options.strict))
        cg_unwritten_check(call, transfer);
    if (CG_UNLIKELY(cg_sample(CG_SAMPLE_WATCH_COPIED, call->site, transfer->to.extent.span)))
        cg_traps_note_copy(cg_side_is_on_host(from) ? from : &transfer->to);
    if (!cg_transfer_blocks(transfer)) {
        note_pending(call, transfer, moment);
        if (transfer->form == CG_PLAIN_COPY) {
            /* From now on, a wait for either device may cover the other's copies. */
            if (cg_flights_any() && call->stream && cg_is_plain_peer_copy(call, transfer))
                cg_flights_drop_all();
            cg_flights_drop_landed(); /* it may have waited all the same */
            cg_leaks_after_wait(call);
        }
        return;
    }
    cg_order_stream_done(call->stream, moment == call->began ? moment + 1 : call->began);
    cg_event_completed(call, false);
    if (!from->record || from->space != CG_SPACE_DEVICE)
        return;
    if (CG_UNLIKELY(from->claim == CG_CLAIM_HOST))
        cg_transfer_suspect_source(call, from);
    if (CG_UNLIKELY(cg_reads_guard_ahead))
        cg_cuda_guards_judge_ahead(call, true);
}

void cg_event_copy_queued(const struct cg_call *call, struct cg_transfer *transfer,
                          uint64_t moment) {
    if (transfer->form == CG_BATCHED_COPY) {
        cg_side_locate(&transfer->to);
        cg_side_locate(&transfer->from);
        cg_flight_choose(call, transfer);
    }
    note_contents(call, transfer);
    note_pending(call, transfer, moment);
    /* Driver 580 holds a graph's launch until such a download is done, which nothing promises. */
    if (transfer->form == CG_GRAPH_COPY && is_pageable(&transfer->to)) {
        cg_order_lose_track(moment + 1);
        cg_flights_drop_landed();
    }
}

bool cg_event_copy_failed(const struct cg_call *call, const struct cg_transfer *transfer,
                          int error) {
    if (!cg_error_is_sticky(cg_error_seen(error)))
        return error == CG_ERROR_INVALID_VALUE && cg_transfer_explain_refusal(call, transfer);
    bool has_host_side = cg_side_is_on_host(&transfer->to) || cg_side_is_on_host(&transfer->from);
    cg_events_judge_fault(call, has_host_side && !transfer->is_doubtful);
    return true;
}

bool cg_event_will_return(const struct cg_call *call, void *result, size_t bytes) {
    if (cg_transfer_admit_argument(call, result, bytes, true))
        return true;
    cg_sample_anew(CG_SAMPLE_RESULTS, call->site);
    return false;
}

bool cg_event_will_read_list(const struct cg_call *call, void *const *list, const uint16_t *sizes,
                             size_t count) {
    if (cg_arguments_admit_list(call, list, sizes, count))
        return true;
    cg_sample_anew(CG_SAMPLE_LAUNCH_LIST, call->site);
    return false;
}

CG_HOT void cg_event_will_launch(const struct cg_call *call, struct cg_launch *launch) {
    cg_count(CG_COUNT_LAUNCHES);
    cg_launch_resolve(launch);
    for (size_t i = 0; i < launch->arguments.pointer_count; i++)
        cg_leaks_used(launch->arguments.pointers[i]);
    if (CG_UNLIKELY(launch->strays.freed))
        cg_release_suspect_launch(call, launch);
    else if (CG_UNLIKELY(launch->freed_member))
        cg_release_suspect_member(call, launch);
    for (size_t i = 0; i < launch->record_count; i++) {
        const struct cg_block *block = &launch->records[i]->block;
        if (block->front_guard_bytes || (cg_options.exact && block->back_guard_bytes))
            cg_cuda_guards_before_launch(call, launch->records[i]);
    }
    if (CG_UNLIKELY(cg_requests_any()))
        cg_busy_check_launch(call, launch);
    if (cg_streams_may_race(call))
        cg_streams_check_launch(call, launch);
    if (cg_flights_any())
        cg_flights_note_launch(call, launch);
    if (launch->reaches_host)
        cg_flights_choose_arguments(call, launch);
    if (CG_UNLIKELY(cg_tensors_any()))
        cg_tensor_slack_before_launch(call, launch);
}

CG_HOT uint64_t cg_event_launched(const struct cg_call *call, const struct cg_launch *launch) {
    const struct cg_launch_site site = cg_launch_queued(call, launch);
    if (cg_options.exact && call->stream)
        cg_trail_add(call, launch, &site);
    if (cg_chosen_flight)
        cg_flight_watch(call, site.last);
    if (cg_streams_may_race(call))
        cg_streams_note_launch(call, launch, site.last);
    if (CG_UNLIKELY(cg_tensor_slack_probes))
        cg_tensor_slack_after_launch(call);
    return site.last;
}

void cg_event_launch_failed(const struct cg_call *call, int error, const unsigned grid[3],
                            const unsigned threads[3]) {
    cg_failure_of_launch(call, error, grid, threads);
}

void cg_event_graph_changed(void) {
    cg_unwritten_excuse_all();
    cg_leaks_graph_changed();
}

void cg_event_will_run_branches(const struct cg_call *call, const struct cg_graph *graph) {
    cg_unwritten_excuse_all();
    cg_branches_check(call, graph);
}

void cg_event_gate_queued(const struct cg_call *call) {
    cg_unwritten_excuse_all();
    cg_work_queued(call, call->stream, CG_WORK_GATE, cg_order_queued(call->stream));
}

void cg_event_will_write_value(const struct cg_call *call) {
    cg_flights_note_copy(call, NULL);
}

void cg_event_call_refused(const struct cg_call *call, int error, size_t bytes) {
    cg_failure_note(call, error, bytes, CG_SPACE_UNKNOWN);
}

void cg_events_judge_fault(const struct cg_call *call, bool checked_buffers) {
    static atomic_bool is_judged;
    if (!cg_sticky_error || atomic_exchange(&is_judged, true))
        return;
    cg_flights_drop_all(); /* their markers will never land */
    cg_fault_report(call, cg_sticky_error, checked_buffers);
}

void cg_event_call_failed(const struct cg_call *call, int error) {
    cg_flight_cancel();
    if (cg_reads_guard_ahead)
        cg_cuda_guards_judge_ahead(call, false);
    if (cg_tensor_slack_probes)
        cg_tensor_slack_after_launch(call);
    if (cg_forgiven_overrun)
        cg_transfer_repair();
    /* A program that cannot even get a context may carry on without a GPU. */
    if (cg_error_is_sticky(error) &&
        (cg_history_total(CG_COUNT_CUDA_BLOCKS) || cg_history_total(CG_COUNT_LAUNCHES))) {
        cg_error_seen(error);
        cg_events_judge_fault(call, false);
    } else {
        cg_fault_report_environment(call, error, CG_REMARK);
    }
}

void cg_event_round_of_calls(const struct cg_call *call) {
    cg_watchpoints_wear(CG_WEAR_OF_ROUND);
    cg_sweep_some(call);
}
