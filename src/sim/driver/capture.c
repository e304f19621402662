#include "sim/driver/capture.h"
#include "sim/driver/context.h"
#include "sim/driver/graph.h"
#include "sim/driver/stream.h"

static struct cg_sim_list captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult cg_sim_capture_ruin(struct cg_sim_capture *capture, CUresult error) {
    capture->ruined = true;
    return error;
}

static bool is_own(const struct cg_sim_capture *capture) {
    return pthread_equal(capture->thread, pthread_self());
}

static bool bars_unsafe_calls(const struct cg_sim_capture *capture, CUcontext context) {
    (void)context;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return is_own(capture) || (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                               capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static bool is_in(const struct cg_sim_capture *capture, CUcontext context) {
    return capture->origin->context_id == context->id;
}

static bool bars_legacy_stream(const struct cg_sim_capture *capture, CUcontext context) {
    for (size_t i = 0; i < capture->streams.count; i++)
        if (is_in(capture, context) && cg_sim_is_blocking(capture->streams.items[i]))
            return true;
    return false;
}

static CUresult ruin_each(bool (*objects)(const struct cg_sim_capture *, CUcontext),
                          CUcontext context, CUresult error) {
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < captures.count; i++)
        if (objects(captures.items[i], context))
            result = cg_sim_capture_ruin(captures.items[i], error);
    return result;
}

CUresult cg_sim_capture_check_unsafe(void) {
    return ruin_each(bars_unsafe_calls, NULL, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult cg_sim_capture_check_context(CUcontext context) {
    return ruin_each(is_in, context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult cg_sim_capture_check_stream(CUstream stream) {
    if (stream == stream->context->legacy)
        return ruin_each(bars_legacy_stream, stream->context, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return stream->capture && stream->capture->ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                      : CUDA_SUCCESS;
}

struct cg_sim_capture *cg_sim_capture_find(uint64_t id) {
    for (size_t i = 0; i < captures.count; i++)
        if (((struct cg_sim_capture *)captures.items[i])->id == id)
            return captures.items[i];
    return NULL;
}

CUresult cg_sim_capture_add(CUstream stream, const struct cg_sim_work *work) {
    CUgraphNode node;
    CG_SIM_TRY(cg_sim_graph_add(&node, stream->capture->graph,
                                (CUgraphNode *)stream->frontier.items, stream->frontier.count,
                                work));
    stream->frontier.count = 0;
    cg_sim_list_add(&stream->frontier, node);
    return CUDA_SUCCESS;
}

CUresult cg_sim_capture_join(struct cg_sim_capture *capture, CUstream stream,
                             const struct cg_sim_list *nodes) {
    if (stream == stream->context->legacy)
        return cg_sim_capture_ruin(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture) {
        stream->capture->ruined = true;
        return cg_sim_capture_ruin(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    if (!stream->capture) {
        stream->capture = capture;
        stream->references++;
        cg_sim_list_add(&capture->streams, stream);
    }
    cg_sim_list_merge(&stream->frontier, nodes);
    return CUDA_SUCCESS;
}

static void dissolve(struct cg_sim_capture *capture) {
    for (size_t i = 0; i < capture->streams.count; i++) {
        CUstream stream = capture->streams.items[i];
        stream->capture = NULL;
        cg_sim_list_clear(&stream->frontier);
        cg_sim_queue_release(stream);
    }
    cg_sim_graph_destroy(capture->graph);
    cg_sim_list_clear(&capture->streams);
    cg_sim_list_remove(&captures, capture);
    cg_sim_delete(capture);
}

void cg_sim_capture_forget(CUstream stream) {
    if (stream->capture && stream->capture->origin == stream)
        dissolve(stream->capture);
}

void cg_sim_capture_forget_all_in(CUcontext context) {
    for (size_t i = captures.count; i-- > 0;)
        if (is_in(captures.items[i], context))
            dissolve(captures.items[i]);
}

static CUresult begin(CUstream stream, CUstreamCaptureMode mode) {
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    if (mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream == stream->context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct cg_sim_capture *capture = cg_sim_new(sizeof *capture);
    *capture = (struct cg_sim_capture){.id = cg_sim_new_id(),
                                       .graph = cg_sim_graph_create(),
                                       .origin = stream,
                                       .mode = mode,
                                       .thread = pthread_self()};
    cg_sim_list_add(&captures, capture);
    return cg_sim_capture_join(capture, stream, &(struct cg_sim_list){0});
}

/* Whether the origin stream follows all the work of the others. */
static bool is_joined(const struct cg_sim_capture *capture) {
    const struct cg_sim_list *nodes = &capture->graph->nodes,
                             *frontier = &capture->origin->frontier;
    uint64_t stamp = cg_sim_new_id();
    for (size_t i = 0; i < frontier->count; i++)
        ((CUgraphNode)frontier->items[i])->visit = stamp;
    for (size_t i = nodes->count; i-- > 0;) {
        CUgraphNode node = nodes->items[i];
        if (node->visit != stamp)
            return false;
        for (size_t k = 0; k < node->dependencies.count; k++)
            ((CUgraphNode)node->dependencies.items[k])->visit = stamp;
    }
    return true;
}

static CUresult end(CUstream stream, CUgraph *out) {
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    struct cg_sim_capture *capture = stream->capture;
    (void)CG_SIM_GIVE(out, NULL);
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != stream)
        return cg_sim_capture_ruin(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !is_own(capture)) {
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    } else if (capture->ruined) {
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    } else if (!is_joined(capture)) {
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    } else if (out) {
        *out = capture->graph;
        capture->graph = NULL;
    }
    dissolve(capture);
    return result;
}

static CUresult get_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                         CUgraph *graph, const CUgraphNode **frontier, size_t *count) {
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    for (size_t i = 0; stream == stream->context->legacy && i < captures.count; i++)
        if (bars_legacy_stream(captures.items[i], stream->context))
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const struct cg_sim_capture *capture = stream->capture;
    if (!capture)
        return CG_SIM_GIVE(status, CU_STREAM_CAPTURE_STATUS_NONE);
    (void)CG_SIM_GIVE(id, capture->id);
    (void)CG_SIM_GIVE(graph, capture->graph);
    (void)CG_SIM_GIVE(frontier, (CUgraphNode *)stream->frontier.items);
    (void)CG_SIM_GIVE(count, stream->frontier.count);
    return CG_SIM_GIVE(status, capture->ruined ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CG_SIM_TWINS(cuStreamBeginCapture_v2, _ptsz, (CUstream stream, CUstreamCaptureMode mode),
             begin(stream, mode));
CG_SIM_TWINS(cuStreamEndCapture, _ptsz, (CUstream stream, CUgraph *out), end(stream, out));
CG_SIM_TWINS(cuStreamIsCapturing, _ptsz, (CUstream stream, CUstreamCaptureStatus *status),
             get_info(stream, status, NULL, NULL, NULL, NULL));
CG_SIM_TWINS(cuStreamGetCaptureInfo_v2, _ptsz,
             (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
              const CUgraphNode **frontier, size_t *count),
             get_info(stream, status, id, graph, frontier, count));
#if CUDA_VERSION >= 12030
CG_SIM_TWINS(cuStreamGetCaptureInfo_v3, _ptsz,
             (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
              const CUgraphNode **frontier, const CUgraphEdgeData **edges, size_t *count),
             (void)CG_SIM_GIVE(edges, NULL), get_info(stream, status, id, graph, frontier, count));
#endif
CG_SIM_FREE_ENTRY(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode * mode),
                  exchange_mode(mode));
