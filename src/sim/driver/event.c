/* Events: a mark in a stream, or a set of nodes in a capture. */
#include "sim/driver/capture.h"
#include "sim/driver/context.h"
#include "sim/driver/stream.h"
#include <time.h>

struct CUevent_st {
    enum cg_sim_tag tag;
    unsigned flags;
    CUcontext context;
    uint64_t context_id;
    struct cg_sim_mark mark;
    struct timespec recorded_at;
    uint64_t capture_id;
    struct cg_sim_list nodes;
};

static CUresult check(CUevent event) {
    if (!cg_sim_is(event, CG_SIM_TAG_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    return event->context_id == event->context->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static CUresult create(CUevent *out, unsigned flags) {
    if (!out || flags > 7 || (flags & CU_EVENT_INTERPROCESS && !(flags & CU_EVENT_DISABLE_TIMING)))
        return CUDA_ERROR_INVALID_VALUE;
    *out = cg_sim_new(sizeof **out);
    **out = (struct CUevent_st){.tag = CG_SIM_TAG_EVENT,
                                .flags = flags,
                                .context = cg_sim_context(),
                                .context_id = cg_sim_context()->id};
    return CUDA_SUCCESS;
}

static CUresult destroy(CUevent event) {
    CG_SIM_TRY(check(event));
    cg_sim_mark_set(&event->mark, NULL);
    cg_sim_list_clear(&event->nodes);
    cg_sim_delete(event);
    return CUDA_SUCCESS;
}

CUresult cg_sim_event_record(CUevent event, CUstream stream, unsigned flags) {
    CG_SIM_TRY(check(event));
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags == CU_EVENT_RECORD_EXTERNAL)
        return stream->capture ? cg_sim_capture_add(
                                     stream, &(struct cg_sim_work){.kind = CG_SIM_WORK_RECORD_EVENT,
                                                                   .event = event})
                               : CUDA_ERROR_ILLEGAL_STATE;
    event->capture_id = stream->capture ? stream->capture->id : 0;
    event->nodes.count = 0;
    cg_sim_list_merge(&event->nodes, &stream->frontier);
    cg_sim_mark_set(&event->mark, stream->capture ? NULL : stream);
    if (!(event->flags & CU_EVENT_DISABLE_TIMING))
        clock_gettime(CLOCK_MONOTONIC, &event->recorded_at);
    return CUDA_SUCCESS;
}

CUresult cg_sim_event_await(CUevent event, CUstream stream, unsigned flags) {
    CG_SIM_TRY(check(event));
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (flags == CU_EVENT_WAIT_EXTERNAL && stream->capture)
        return cg_sim_capture_add(
            stream, &(struct cg_sim_work){.kind = CG_SIM_WORK_WAIT_EVENT, .event = event});
    if (event->capture_id) {
        struct cg_sim_capture *capture = cg_sim_capture_find(event->capture_id);
        return capture ? cg_sim_capture_join(capture, stream, &event->nodes)
                       : CUDA_ERROR_INVALID_VALUE;
    }
    if (stream->capture && event->mark.stream)
        return cg_sim_capture_ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    cg_sim_queue_push_wait(stream, event->mark);
    return CUDA_SUCCESS;
}

static CUresult settle(CUevent event, CUresult (*how)(struct cg_sim_mark)) {
    CG_SIM_TRY(check(event));
    if (event->capture_id) {
        struct cg_sim_capture *capture = cg_sim_capture_find(event->capture_id);
        return capture ? cg_sim_capture_ruin(capture, CUDA_ERROR_CAPTURED_EVENT)
                       : CUDA_ERROR_INVALID_VALUE;
    }
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    return how(event->mark);
}

static CUresult elapsed(float *out, CUevent start, CUevent end) {
    CG_SIM_TRY(check(start));
    CG_SIM_TRY(check(end));
    if (!start->mark.stream || !end->mark.stream ||
        ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult started = cg_sim_mark_query(start->mark);
    CG_SIM_TRY(cg_sim_mark_query(end->mark));
    CG_SIM_TRY(started);
    return CG_SIM_GIVE(out,
                       (float)(end->recorded_at.tv_sec - start->recorded_at.tv_sec) * 1e3F +
                           (float)(end->recorded_at.tv_nsec - start->recorded_at.tv_nsec) / 1e6F);
}

/* An event knows its context, so none need be current. */
#define EVENT_ENTRY(...) CG_SIM_DEFINE(CG_SIM_HEALTH, false, __VA_ARGS__)

CG_SIM_ENTRY(cuEventCreate, (CUevent * out, unsigned flags), create(out, flags));
CG_SIM_TWINS(cuEventRecord, _ptsz, (CUevent event, CUstream stream),
             cg_sim_event_record(event, stream, 0));
CG_SIM_TWINS(cuEventRecordWithFlags, _ptsz, (CUevent event, CUstream stream, unsigned flags),
             cg_sim_event_record(event, stream, flags));
CG_SIM_TWINS(cuStreamWaitEvent, _ptsz, (CUstream stream, CUevent event, unsigned flags),
             cg_sim_event_await(event, stream, flags));
EVENT_ENTRY(cuEventDestroy_v2, (CUevent event), destroy(event));
EVENT_ENTRY(cuEventQuery, (CUevent event), settle(event, cg_sim_mark_query));
EVENT_ENTRY(cuEventSynchronize, (CUevent event), settle(event, cg_sim_mark_wait));
EVENT_ENTRY(cuEventElapsedTime, (float *out, CUevent start, CUevent end), elapsed(out, start, end));

#if CUDA_VERSION >= 12050
static CUresult check_context(CUcontext context, CUevent event) {
    if (!cg_sim_is(context, CG_SIM_TAG_CONTEXT) || !context->id)
        return CUDA_ERROR_INVALID_CONTEXT;
    CG_SIM_TRY(check(event));
    return cg_sim_capture_check_context(context);
}

static CUresult record_context(CUcontext context, CUevent event) {
    CG_SIM_TRY(check_context(context, event));
    CUstream all = cg_sim_queue_create(context, CU_STREAM_NON_BLOCKING);
    cg_sim_queue_join_all(all);
    CUresult result = cg_sim_event_record(event, all, 0);
    cg_sim_queue_release(all);
    return result;
}

static CUresult hold_context(CUcontext context, CUevent event) {
    CG_SIM_TRY(check_context(context, event));
    struct cg_sim_capture *capture = cg_sim_capture_find(event->capture_id);
    if (capture)
        return cg_sim_capture_ruin(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (!context->barrier)
        context->barrier = cg_sim_queue_create(context, CU_STREAM_NON_BLOCKING);
    cg_sim_queue_push_wait(context->barrier, event->mark);
    return CUDA_SUCCESS;
}

EVENT_ENTRY(cuCtxRecordEvent, (CUcontext context, CUevent event), record_context(context, event));
EVENT_ENTRY(cuCtxWaitEvent, (CUcontext context, CUevent event), hold_context(context, event));
#endif

#if CUDA_VERSION >= 12080
EVENT_ENTRY(cuEventElapsedTime_v2, (float *out, CUevent start, CUevent end),
            elapsed(out, start, end));
#endif
