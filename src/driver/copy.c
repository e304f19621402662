#include "driver/copy.h"

#include "check/failure.h"
#include "check/fault.h"
#include "check/sweep.h"
#include "driver/stream.h"

static size_t bytes_of(const struct cg_transfer *transfer) {
    return transfer->to.claim ? transfer->to.extent.span : transfer->from.extent.span;
}

bool cg_on_transfer(struct cg_hook *hook, enum cg_copy_form form, CUstream stream) {
    cg_hook_use_stream(hook, stream);
    hook->is_blocking = form == CG_PLAIN_COPY;
    hook->past->bytes = bytes_of(&hook->transfer);
    return cg_transfer_admit(&hook->call, &hook->transfer);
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

void cg_after_copy(struct cg_hook *hook) {
    if (CG_UNLIKELY(hook->result)) {
        judge_failure(hook);
        return;
    }
    if (hook->is_captured)
        return;
    uint64_t moment = cg_order_queued(hook->stream);
    if (!hook->is_blocking || !cg_transfer_blocks(&hook->transfer))
        return;
    cg_order_stream_done(hook->stream, moment == hook->call.began ? moment + 1 : hook->call.began);
    cg_sweep_after_wait(&hook->call);
    cg_transfer_completed(&hook->call, &hook->transfer);
}

bool cg_on_batch(struct cg_hook *hook, CUstream stream, const struct cg_batch *batch,
                 size_t *failed) {
    cg_hook_use_stream(hook, stream);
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

void cg_after_batch(struct cg_hook *hook, const struct cg_batch *batch) {
    if (!hook->result) {
        cg_order_queued(hook->stream);
        return;
    }
    for (size_t i = 0; hook->result == CUDA_ERROR_INVALID_VALUE && i < batch->count; i++) {
        hook->transfer = cg_transfer_in_batch(batch, i);
        if (cg_transfer_explain_refusal(&hook->call, &hook->transfer))
            return;
    }
    cg_failure_note(&hook->call, hook->result, hook->past->bytes);
}
