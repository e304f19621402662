#include "hooks/cuda/copy.h"

#include "hooks/cuda/recorded.h"
#include "hooks/cuda/stream.h"

CG_HOT bool cg_on_transfer(struct cg_hook *hook, enum cg_copy_form form, CUstream stream) {
    cg_hook_use_stream(hook, stream);
    hook->transfer.form = form;
    hook->transfer.reads_late = hook->transfer.has_read_source = false;
    hook->past->bytes = cg_transfer_bytes(&hook->transfer);
    if (hook->call.is_captured)
        cg_recorded_note(&hook->call, &hook->transfer);
    return cg_event_will_copy(&hook->call, &hook->transfer);
}

CG_HOT void cg_after_copy(struct cg_hook *hook) {
    hook->past->result = hook->result;
    if (CG_LIKELY(!hook->result && !hook->call.is_captured))
        cg_event_copied(&hook->call, &hook->transfer);
    else if (hook->result && !cg_event_copy_failed(&hook->call, &hook->transfer, hook->result))
        cg_event_call_refused(&hook->call, hook->result, hook->past->bytes);
}

static struct cg_transfer *take_from_batch(struct cg_hook *hook, const struct cg_batch *batch,
                                           size_t index) {
    hook->transfer = cg_transfer_in_batch(batch, index);
    hook->transfer.form = CG_BATCHED_COPY;
    /* In any order, a pageable source may as well have been read already. */
    enum cg_access_order order = cg_batch_access_order(batch, index);
    hook->transfer.reads_late = order == CG_READS_IN_STREAM_ORDER;
    hook->transfer.has_read_source = order == CG_READS_DURING_CALL;
    return &hook->transfer;
}

bool cg_on_batch(struct cg_hook *hook, CUstream stream, const struct cg_batch *batch,
                 size_t *failed) {
    cg_hook_use_stream(hook, stream);
    for (size_t i = 0; i < batch->count; i++) {
        hook->past->bytes += cg_transfer_bytes(take_from_batch(hook, batch, i));
        if (cg_event_will_copy(&hook->call, &hook->transfer))
            continue;
        if (failed)
            *failed = i;
        return false;
    }
    return true;
}

void cg_after_batch(struct cg_hook *hook, const struct cg_batch *batch) {
    if (hook->result) {
        for (size_t i = 0; i < batch->count; i++)
            if (cg_event_copy_failed(&hook->call, take_from_batch(hook, batch, i), hook->result))
                return;
        cg_event_call_refused(&hook->call, hook->result, hook->past->bytes);
    } else if (!hook->call.is_captured) {
        uint64_t moment = cg_order_queued(hook->call.stream);
        for (size_t i = 0; i < batch->count; i++)
            cg_event_copy_queued(&hook->call, take_from_batch(hook, batch, i), moment);
    }
}
