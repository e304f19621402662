#include "hooks/cuda/capture.h"

#include "hooks/cuda/handle.h"
#include "hooks/cuda/side_stream.h"
#include "hooks/cuda/stream.h"
#include "os/os.h"

enum {
    DEVICES = 64,
    RETRY_US = 20
};

_Atomic int cg_captures;
static _Atomic int waits[DEVICES];

static struct cg_lock lock;
static struct cg_stream *origins;

bool cg_stream_is_capturing(CUstream handle) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return handle != CU_STREAM_LEGACY && cg_cuda.is_capturing(handle, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* By device, since a wait for a primary context covers its green ones. */
static _Atomic int *waits_on_current_device(void) {
    CUdevice device = 0;
    cg_cuda.current_device(&device);
    return &waits[(unsigned)device % DEVICES];
}

/* This and cg_on_begin_capture each announce themselves before they look for the other. */
static int ask_unless_capturing(CUstream stream) {
    _Atomic int *count = waits_on_current_device();
    ++*count;
    int error = cg_capture_is_under_way() ? -1
                : stream                  ? (int)cg_cuda.query_stream(stream)
                                          : (int)cg_cuda.wait_for_context();
    --*count;
    return error;
}

int cg_wait_unless_capturing(void) {
    return ask_unless_capturing(NULL);
}

int cg_query_unless_capturing(CUstream stream) {
    return ask_unless_capturing(stream);
}

bool cg_on_begin_capture(struct cg_hook *hook, CUstream handle) {
    cg_hook_use_stream(hook, handle);
    cg_captures++;
    struct cg_visit visit;
    if (!hook->call.stream ||
        !cg_visit_begin(&visit, (CUcontext)hook->call.stream->context->node.key))
        return true;
    for (const _Atomic int *count = waits_on_current_device(); *count;)
        cg_sleep_us(RETRY_US);
    cg_visit_end(&visit);
    return true;
}

void cg_after_begin_capture(struct cg_hook *hook) {
    if (hook->result) {
        cg_captures--;
    } else if (hook->call.stream) {
        cg_capture_end_of(hook->call.stream); /* one whose end went unseen */
        cg_lock(&lock);
        hook->call.stream->next_capturing = origins;
        origins = hook->call.stream;
        origins->captures_into_graph = false;
        cg_unlock(&lock);
    }
}

void cg_after_begin_capture_into_graph(struct cg_hook *hook) {
    cg_after_begin_capture(hook);
    if (!hook->result && hook->call.stream)
        hook->call.stream->captures_into_graph = true;
}

static void end_matching(const struct cg_stream *stream, const struct cg_context *context) {
    cg_lock(&lock);
    for (struct cg_stream **at = &origins; *at;) {
        if (*at == stream || (*at)->context == context) {
            *at = (*at)->next_capturing;
            cg_captures--;
        } else {
            at = &(*at)->next_capturing;
        }
    }
    cg_unlock(&lock);
}

void cg_capture_end_of(struct cg_stream *stream) {
    if (cg_capture_is_under_way())
        end_matching(stream, NULL);
}

void cg_captures_end_in(const struct cg_context *context) {
    end_matching(NULL, context);
}

/* A capture that was ruined ends with an error, and some errors do not end it. */
void cg_after_end_capture(struct cg_hook *hook, const CUgraph *result) {
    /* A graph that was there before may be its parent's to destroy. */
    if (!hook->call.stream || !hook->call.stream->captures_into_graph)
        cg_after_make(hook, CG_GRAPH, result);
    if (hook->call.is_captured && !cg_stream_is_capturing(hook->call.stream_handle))
        cg_capture_end_of(hook->call.stream);
}
