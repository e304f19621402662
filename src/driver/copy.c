#include "driver/copy.h"

#include "base/arch.h"
#include "check/budget.h"
#include "check/failure.h"
#include "check/fault.h"
#include "check/leak.h"
#include "check/traffic.h"
#include "driver/recorded.h"
#include "driver/stream.h"

static size_t bytes_of(const struct cg_transfer *transfer) {
    return transfer->to.claim ? transfer->to.extent.span : transfer->from.extent.span;
}

/* A copy between two host buffers is done on return. */
static void prepare_flight(struct cg_hook *hook, bool is_batch, bool reads_late) {
    const struct cg_transfer *transfer = &hook->transfer;
    if (cg_side_is_on_host(&transfer->to) == cg_side_is_on_host(&transfer->from))
        return;
    bool is_source = cg_side_is_on_host(&transfer->from);
    hook->is_watched = cg_flight_prepare(&hook->flight, &hook->call, hook->stream,
                                         is_source ? &transfer->from : &transfer->to, is_source,
                                         is_source ? reads_late : is_batch);
}

CG_NOINLINE static void watch_flight(struct cg_hook *hook, uint64_t moment) {
    uint64_t began = cg_ticks();
    hook->flight.moment = moment;
    hook->flight.marker = cg_services->mark(cg_hook_queue(hook));
    cg_flight_watch(&hook->flight);
    cg_budget_charge(began);
}

void cg_copy_note_write(const struct cg_hook *hook, const struct cg_side *to, uint64_t moment) {
    if (to->space == CG_SPACE_DEVICE || to->space == CG_SPACE_MANAGED || !to->claim ||
        !to->extent.span)
        return;
    cg_traffic_writes(hook->stream, moment, to->extent.start, to->extent.span);
    cg_flights_overwritten(hook->stream, to->extent.start, to->extent.span);
}

CG_HOT bool cg_on_transfer(struct cg_hook *hook, enum cg_copy_form form, CUstream stream) {
    cg_hook_use_stream(hook, stream);
    hook->is_blocking = form == CG_PLAIN_COPY;
    hook->past->bytes = bytes_of(&hook->transfer);
    if (!cg_transfer_admit(&hook->call, &hook->transfer))
        return false;
    if (hook->is_captured) {
        cg_recorded_note(&hook->call, &hook->transfer);
        return true;
    }
    cg_flights_review(&hook->call);
    if (!hook->is_blocking && !cg_flight_is_passed_over(&hook->call))
        prepare_flight(hook, false, false);
    return true;
}

CG_COLD static void judge_failure(struct cg_hook *hook) {
    const struct cg_transfer *transfer = &hook->transfer;
    hook->past->result = hook->result;
    if (cg_error_is_sticky(hook->result))
        cg_fault_seen(&hook->call, hook->result, cg_transfer_has_sound_host_side(transfer));
    else if (hook->result != CUDA_ERROR_INVALID_VALUE ||
             !cg_transfer_explain_refusal(&hook->call, transfer))
        cg_failure_note(&hook->call, hook->result, bytes_of(transfer));
}

CG_HOT void cg_after_copy(struct cg_hook *hook) {
    if (CG_UNLIKELY(hook->result)) {
        judge_failure(hook);
        return;
    }
    if (hook->is_captured)
        return;
    if (hook->transfer.to.record && cg_side_is_on_host(&hook->transfer.from))
        CG_STORE(hook->transfer.to.record->has_had_upload, true);
    uint64_t moment = cg_order_queued(hook->stream);
    if (!hook->is_blocking || !cg_transfer_blocks(&hook->transfer)) {
        cg_traffic_copies(&hook->call, hook->stream, moment);
        if (hook->transfer.to.space != CG_SPACE_DEVICE)
            cg_copy_note_write(hook, &hook->transfer.to, moment);
        if (hook->is_watched)
            watch_flight(hook, moment);
        if (hook->is_blocking) {
            cg_flights_drop_landed(); /* it may have waited all the same */
            cg_leaks_after_wait(&hook->call);
        }
        return;
    }
    cg_order_stream_done(hook->stream, moment == hook->call.began ? moment + 1 : hook->call.began);
    cg_after_wait(hook);
    cg_transfer_completed(&hook->call, &hook->transfer);
}

bool cg_on_batch(struct cg_hook *hook, CUstream stream, const struct cg_batch *batch,
                 size_t *failed) {
    cg_hook_use_stream(hook, stream);
    cg_flights_review(&hook->call);
    for (size_t i = 0; i < batch->count; i++) {
        hook->transfer = cg_transfer_in_batch(batch, i);
        hook->past->bytes += bytes_of(&hook->transfer);
        if (cg_transfer_admit(&hook->call, &hook->transfer))
            continue;
        if (failed)
            *failed = i;
        return false;
    }
    return true;
}

/* Its copies are many and in no order, so they are chosen afterwards and share one marker. */
static void follow_batch(struct cg_hook *hook, const struct cg_batch *batch) {
    uint64_t moment = cg_order_queued(hook->stream);
    struct cg_marker marker = {0};
    cg_traffic_copies(&hook->call, hook->stream, moment);
    for (size_t i = 0; i < batch->count; i++) {
        hook->transfer = cg_transfer_in_batch(batch, i);
        cg_transfer_locate(&hook->transfer);
        cg_copy_note_write(hook, &hook->transfer.to, moment);
        hook->is_watched = false;
        prepare_flight(hook, true, cg_batch_reads_late(batch, i));
        if (hook->is_watched && !marker.slot)
            marker = cg_services->mark(cg_hook_queue(hook));
        if (!hook->is_watched)
            continue;
        hook->flight.moment = moment;
        hook->flight.marker = marker;
        cg_flight_watch(&hook->flight);
    }
}

void cg_after_batch(struct cg_hook *hook, const struct cg_batch *batch) {
    if (!hook->result) {
        if (!hook->is_captured)
            follow_batch(hook, batch);
        return;
    }
    for (size_t i = 0; hook->result == CUDA_ERROR_INVALID_VALUE && i < batch->count; i++) {
        hook->transfer = cg_transfer_in_batch(batch, i);
        if (cg_transfer_explain_refusal(&hook->call, &hook->transfer))
            return;
    }
    cg_failure_note(&hook->call, hook->result, hook->past->bytes);
}
