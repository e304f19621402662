#include "hooks/cuda/stream.h"

#include "events/handles.h"
#include "hooks/cuda/capture.h"
#include "hooks/cuda/handle.h"
#include "model/work.h"

CG_HOT CUcontext cg_current_context(void) {
    CUcontext context = NULL;
    cg_cuda.current_context(&context);
    return context;
}

CG_NOINLINE static bool use_any_stream(struct cg_hook *hook) {
    CUstream handle = hook->call.stream_handle;
    if (!hook->call.stream) {
        cg_on_use(hook, CG_STREAM, handle);
        if (cg_hook_is_refused(hook))
            return true; /* the driver may crash on a question about it */
        CUcontext owner = cg_current_context();
        if (handle != CU_STREAM_PER_THREAD)
            cg_cuda.stream_context(handle, &owner);
        struct cg_context *context = cg_context_of(owner);
        /* A stream that was made unseen is assumed to be in no order with others. */
        hook->call.stream = handle == CU_STREAM_PER_THREAD
                                ? cg_stream_per_thread(context)
                                : cg_stream_created(handle, context, false);
        if (hook->call.stream && handle != CU_STREAM_PER_THREAD)
            hook->call.stream->is_unseen = true;
    }
    hook->call.is_captured = cg_capture_is_under_way() && cg_stream_is_capturing(handle);
    return true;
}

CG_HOT bool cg_hook_use_stream(struct cg_hook *hook, CUstream handle) {
    if (!handle)
        handle = hook->entry->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    hook->call.stream_handle = handle;
    hook->call.is_captured = false;
    if (handle == CU_STREAM_LEGACY) {
        struct cg_context *context = cg_context_of(cg_current_context());
        hook->call.stream = context ? &context->legacy : NULL;
        return true;
    }
    cg_event_will_use_live_handle((uintptr_t)handle);
    hook->call.stream = handle == CU_STREAM_PER_THREAD ? NULL : cg_stream_of(handle);
    return CG_LIKELY(hook->call.stream && !cg_capture_is_under_way()) || use_any_stream(hook);
}

void cg_after_stream_create(struct cg_hook *hook, const CUstream *handle, unsigned flags) {
    if (hook->result)
        return;
    struct cg_stream *stream = cg_stream_created(*handle, cg_context_of(cg_current_context()),
                                                 !(flags & CU_STREAM_NON_BLOCKING));
    if (stream)
        stream->created = hook->call.site;
    cg_after_make(hook, CG_STREAM, handle);
}

bool cg_on_stream_destroy(struct cg_hook *hook, CUstream handle) {
    cg_capture_end_of(cg_stream_of(handle));
    cg_stream_destroyed(handle);
    return cg_on_destroy(hook, CG_STREAM, handle);
}

bool cg_on_wait(struct cg_hook *hook, enum cg_wait_form form) {
    cg_event_will_wait(&hook->call, form == CG_QUERY);
    return true;
}

void cg_after_stream_wait(struct cg_hook *hook) {
    if (hook->result)
        return;
    cg_order_stream_done(hook->call.stream, hook->call.began);
    cg_event_completed(&hook->call, false);
}

void cg_after_context_wait(struct cg_hook *hook, CUcontext context) {
    if (hook->result)
        return;
    cg_order_context_done(cg_context_of(context ? context : cg_current_context()),
                          hook->call.began);
    cg_event_completed(&hook->call, false);
}

void cg_after_event_create(struct cg_hook *hook, const CUevent *event, unsigned flags) {
    if (!hook->result && !(flags & CU_EVENT_INTERPROCESS))
        cg_order_event_recorded(*event, NULL); /* a wait for it is one for nothing */
    cg_after_make(hook, CG_EVENT, event);
    cg_hook_hide(hook);
}

void cg_after_record(struct cg_hook *hook, CUstream handle, CUevent event) {
    if (hook->result)
        cg_hook_compare_devices(hook, event, handle);
    else if (hook->call.is_captured)
        cg_order_event_forgotten(event);
    else
        cg_order_event_recorded(event, hook->call.stream);
}

void cg_after_wait_event(struct cg_hook *hook, CUstream handle, CUevent event) {
    if (hook->result)
        return;
    cg_hook_use_stream(hook, handle); /* again: the wait may have drawn it into a capture */
    if (!hook->call.is_captured)
        cg_stream_follows(hook, cg_order_event_mark(event));
}

void cg_stream_follows(const struct cg_hook *hook, struct cg_event_mark mark) {
    cg_order_stream_waits(hook->call.stream, mark);
    /* An event with no mark may be another process's, a graph's or a whole context's. */
    struct cg_stream *stream = hook->call.stream;
    if (stream && (mark.stream ? cg_work_is_gated(mark.stream) : !mark.before))
        cg_work_queued(&hook->call, stream, CG_WORK_GATE, stream->latest);
}

void cg_after_context_waits_for_event(struct cg_hook *hook, CUcontext handle) {
    struct cg_context *context =
        hook->result ? NULL : cg_context_of(handle ? handle : cg_current_context());
    if (context)
        cg_work_queued(&hook->call, &context->at_large, CG_WORK_GATE, cg_order_queued(NULL));
}

bool cg_forget_event(CUevent event) {
    cg_order_event_forgotten(event);
    return true;
}

bool cg_on_event_wait(struct cg_hook *hook, enum cg_wait_form form, CUevent first, CUevent last) {
    cg_on_use(hook, CG_EVENT, last);
    if (first != last)
        cg_on_use(hook, CG_EVENT, first);
    hook->marks[1] = cg_order_event_mark(last);
    hook->marks[0] = first == last ? hook->marks[1] : cg_order_event_mark(first);
    hook->call.stream = hook->marks[1].stream;
    return cg_on_wait(hook, form);
}

void cg_after_event_wait(struct cg_hook *hook) {
    if (hook->result)
        return;
    for (size_t i = 0; i < CG_COUNT(hook->marks); i++)
        cg_order_stream_done(hook->marks[i].stream, hook->marks[i].before);
    cg_event_completed(&hook->call, !hook->marks[0].stream || !hook->marks[1].stream);
}
