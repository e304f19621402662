#include "sim/driver/stream.h"
#include "sim/driver/capture.h"
#include "sim/driver/context.h"
#include "sim/driver/transfer.h"
#include <pthread.h>

static _Thread_local struct cg_sim_list thread_streams; /* one for each context */

static void release_thread_streams(void *list) {
    struct cg_sim_list *streams = list;
    if (!cg_sim_enter(CG_SIM_NOTHING, false)) {
        for (size_t i = 0; i < streams->count; i++)
            cg_sim_queue_release(streams->items[i]);
        cg_sim_list_clear(streams);
    }
    cg_sim_leave(CUDA_SUCCESS);
}

static CUstream thread_stream(CUcontext context) {
    static pthread_key_t at_thread_exit;
    static bool has_key;
    for (size_t i = thread_streams.count; i-- > 0;) {
        CUstream stream = thread_streams.items[i];
        if (stream->context_id == context->id)
            return stream;
    }
    has_key = has_key || !pthread_key_create(&at_thread_exit, release_thread_streams);
    if (has_key)
        pthread_setspecific(at_thread_exit, &thread_streams);
    CUstream stream = cg_sim_queue_create(context, 0);
    cg_sim_list_add(&thread_streams, stream);
    return stream;
}

CUresult cg_sim_stream_find(CUstream *stream) {
    if (!*stream)
        *stream = cg_sim_is_per_thread_call() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (*stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
        CG_SIM_TRY(cg_sim_context_check());
        *stream = *stream == CU_STREAM_LEGACY ? cg_sim_context()->legacy
                                              : thread_stream(cg_sim_context());
    }
    if (!cg_sim_is(*stream, CG_SIM_TAG_STREAM))
        return CUDA_ERROR_INVALID_HANDLE;
    return (*stream)->context_id == (*stream)->context->id ? CUDA_SUCCESS
                                                           : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cg_sim_stream_use(CUstream *stream) {
    CG_SIM_TRY(cg_sim_stream_find(stream));
    return cg_sim_capture_check_stream(*stream);
}

CUresult cg_sim_stream_submit(CUstream stream, const struct cg_sim_work *work) {
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (stream->capture)
        return cg_sim_capture_add(stream, work);
    cg_sim_queue_push(stream, work);
    return CUDA_SUCCESS;
}

CUresult cg_sim_stream_run(CUstream stream, const struct cg_sim_work *work) {
    if (stream->capture)
        return cg_sim_capture_ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cg_sim_queue_push(stream, work);
    return cg_sim_mark_wait((struct cg_sim_mark){stream, stream->submitted});
}

static CUresult create(CUstream *out, unsigned flags, int priority) {
    if (!out || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *out = cg_sim_queue_create(cg_sim_context(), flags);
    if (priority < 0)
        (*out)->priority =
            priority < CG_SIM_GREATEST_PRIORITY ? CG_SIM_GREATEST_PRIORITY : priority;
    return CUDA_SUCCESS;
}

static CUresult destroy(CUstream stream) {
    if (!cg_sim_is(stream, CG_SIM_TAG_STREAM))
        return CUDA_ERROR_INVALID_HANDLE;
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    cg_sim_capture_forget(stream);
    stream->tag = 0;
    cg_sim_queue_release(stream);
    return CUDA_SUCCESS;
}

static CUresult settle(CUstream stream, CUresult (*how)(CUstream)) {
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (stream->capture)
        return cg_sim_capture_ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CG_SIM_TRY(cg_sim_capture_check_unsafe());
    return how(stream);
}

static CUresult use_value(CUstream stream, CUdeviceptr at, uint64_t value, unsigned bytes,
                          unsigned flags, bool is_wait) {
    struct cg_sim_work work = {
        .kind = CG_SIM_WORK_VALUE,
        .value = {.value = value, .bytes = bytes, .comparison = flags & 3, .is_wait = is_wait}};
    if (at % bytes)
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_side_of_device(&work.value.at, at, bytes));
    return work.value.at.memory == CG_SIM_SIDE_MANAGED ? CUDA_ERROR_INVALID_VALUE
                                                       : cg_sim_stream_submit(stream, &work);
}

/* An entry that needs no current context when it is given a created stream. */
#define STREAM_TWINS(name, ...)                                                                    \
    CG_SIM_DEFINE(CG_SIM_HEALTH, false, name, __VA_ARGS__);                                        \
    CG_SIM_DEFINE(CG_SIM_HEALTH, true, name##_ptsz, __VA_ARGS__)

#define GIVE_MEMBER(member)                                                                        \
    (cg_sim_stream_find(&stream) ? cg_sim_stream_find(&stream) : CG_SIM_GIVE(out, stream->member))

#define VALUE_TWINS(name, type, is_wait)                                                           \
    CG_SIM_TWINS(name, _ptsz, (CUstream stream, CUdeviceptr at, type value, unsigned flags),       \
                 use_value(stream, at, value, sizeof value, flags, is_wait))

CG_SIM_ENTRY(cuStreamCreate, (CUstream * out, unsigned flags), create(out, flags, 0));
CG_SIM_ENTRY(cuStreamCreateWithPriority, (CUstream * out, unsigned flags, int priority),
             create(out, flags, priority));
CG_SIM_DEFINE(CG_SIM_HEALTH, false, cuStreamDestroy_v2, (CUstream stream), destroy(stream));
STREAM_TWINS(cuStreamSynchronize, (CUstream stream), settle(stream, cg_sim_queue_wait));
STREAM_TWINS(cuStreamQuery, (CUstream stream), settle(stream, cg_sim_queue_query));
STREAM_TWINS(cuStreamGetFlags, (CUstream stream, unsigned *out), GIVE_MEMBER(flags));
STREAM_TWINS(cuStreamGetPriority, (CUstream stream, int *out), GIVE_MEMBER(priority));
STREAM_TWINS(cuStreamGetCtx, (CUstream stream, CUcontext *out), GIVE_MEMBER(context));
STREAM_TWINS(cuStreamGetId, (CUstream stream, unsigned long long *out), GIVE_MEMBER(id));
#if CUDA_VERSION >= 12050
STREAM_TWINS(cuStreamGetCtx_v2, (CUstream stream, CUcontext *out, CUgreenCtx *green),
             (void)CG_SIM_GIVE(green, NULL), GIVE_MEMBER(context));
#endif
VALUE_TWINS(cuStreamWriteValue32_v2, cuuint32_t, false);
VALUE_TWINS(cuStreamWriteValue64_v2, cuuint64_t, false);
VALUE_TWINS(cuStreamWaitValue32_v2, cuuint32_t, true);
VALUE_TWINS(cuStreamWaitValue64_v2, cuuint64_t, true);
