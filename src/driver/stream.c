#include "driver/stream.h"

#include "check/leak.h"
#include "check/sweep.h"
#include "check/traffic.h"
#include "driver/capture.h"

CUcontext cg_current_context(void) {
    CUcontext context = NULL;
    cg_cuda.current_context(&context);
    return context;
}

CG_NOINLINE static bool use_any_stream(struct cg_hook *hook) {
    CUstream handle = hook->stream_handle;
    if (!hook->stream) {
        struct cg_context *context = cg_context_of(cg_current_context());
        /* A stream that was made unseen is assumed to be in no order with others. */
        hook->stream = handle == CU_STREAM_PER_THREAD ? cg_stream_per_thread(context)
                                                      : cg_stream_created(handle, context, false);
    }
    hook->is_captured = cg_capture_is_under_way() && cg_stream_is_capturing(handle);
    return true;
}

CG_HOT bool cg_hook_use_stream(struct cg_hook *hook, CUstream handle) {
    if (!handle)
        handle = hook->entry->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    hook->stream_handle = handle;
    hook->is_captured = false;
    if (handle == CU_STREAM_LEGACY) {
        struct cg_context *context = cg_context_of(cg_current_context());
        hook->stream = context ? &context->legacy : NULL;
        return true;
    }
    hook->stream = handle == CU_STREAM_PER_THREAD ? NULL : cg_stream_of(handle);
    return CG_LIKELY(hook->stream && !cg_capture_is_under_way()) || use_any_stream(hook);
}

void cg_after_stream_create(struct cg_hook *hook, const CUstream *handle, unsigned flags) {
    if (!hook->result)
        cg_stream_created(*handle, cg_context_of(cg_current_context()),
                          !(flags & CU_STREAM_NON_BLOCKING));
}

bool cg_on_stream_destroy(CUstream handle) {
    cg_capture_end_of(cg_stream_of(handle));
    cg_stream_destroyed(handle);
    return true;
}

bool cg_on_wait(struct cg_hook *hook) {
    cg_flights_review(&hook->call);
    return true;
}

CG_HOT void cg_after_wait(struct cg_hook *hook) {
    if (cg_flights_any())
        cg_flights_retire(&hook->call);
    cg_sweep_after_wait(&hook->call);
    cg_leaks_after_wait(&hook->call);
}

bool cg_on_stream_wait(struct cg_hook *hook, CUstream handle) {
    return cg_hook_use_stream(hook, handle) && cg_on_wait(hook);
}

void cg_after_stream_wait(struct cg_hook *hook) {
    if (hook->result)
        return;
    cg_order_stream_done(hook->stream, hook->call.began);
    cg_after_wait(hook);
}

void cg_after_context_wait(struct cg_hook *hook, CUcontext context) {
    if (hook->result)
        return;
    cg_order_context_done(cg_context_of(context ? context : cg_current_context()),
                          hook->call.began);
    cg_after_wait(hook);
}

void cg_after_record(struct cg_hook *hook, CUstream handle, CUevent event) {
    if (hook->result)
        return;
    cg_hook_use_stream(hook, handle);
    if (hook->is_captured)
        cg_order_event_forgotten(event);
    else
        cg_order_event_recorded(event, hook->stream);
}

void cg_after_wait_event(struct cg_hook *hook, CUstream handle, CUevent event) {
    if (hook->result)
        return;
    cg_hook_use_stream(hook, handle);
    if (hook->is_captured)
        return;
    cg_order_stream_waits(hook->stream, event);
    /* An event that was not seen to be recorded may be another process's, or a graph's. */
    const struct cg_stream *other = cg_order_event_mark(event).stream;
    if (hook->stream && (!other || cg_traffic_is_gated(other)))
        cg_traffic_gate(&hook->call, hook->stream, hook->stream->latest);
}

bool cg_on_event_destroy(CUevent event) {
    cg_order_event_forgotten(event);
    return true;
}

bool cg_on_event_wait(struct cg_hook *hook, CUevent first, CUevent second) {
    hook->marks[0] = cg_order_event_mark(first);
    hook->marks[1] = cg_order_event_mark(second);
    return cg_on_wait(hook);
}

void cg_after_event_wait(struct cg_hook *hook) {
    if (hook->result)
        return;
    for (size_t i = 0; i < CG_COUNT(hook->marks); i++)
        cg_order_stream_done(hook->marks[i].stream, hook->marks[i].before);
    cg_after_wait(hook);
}
