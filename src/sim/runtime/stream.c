/* Streams, events and capture. */
#include "sim/runtime/api.h"

/* The two callback types differ only in which enum they give the error. */
static CUstreamCallback as_driver_callback(cudaStreamCallback_t callback) {
    return (CUstreamCallback)(void (*)(void))callback;
}

CG_RT_API(cudaStreamCreate, (cudaStream_t * out), cu->cuStreamCreate(out, 0));
CG_RT_API(cudaEventCreate, (cudaEvent_t * out), cu->cuEventCreate(out, 0));
CG_RT_API(cudaStreamCreateWithFlags, (cudaStream_t * out, unsigned flags),
          cu->cuStreamCreate(out, flags));
CG_RT_API(cudaStreamCreateWithPriority, (cudaStream_t * out, unsigned flags, int priority),
          cu->cuStreamCreateWithPriority(out, flags, priority));
CG_RT_API(cudaStreamDestroy, (cudaStream_t stream), cu->cuStreamDestroy_v2(stream));
CG_RT_API(cudaEventCreateWithFlags, (cudaEvent_t * out, unsigned flags),
          cu->cuEventCreate(out, flags));
CG_RT_API(cudaEventDestroy, (cudaEvent_t event), cu->cuEventDestroy_v2(event));
CG_RT_API(cudaEventQuery, (cudaEvent_t event), cu->cuEventQuery(event));
CG_RT_API(cudaEventSynchronize, (cudaEvent_t event), cu->cuEventSynchronize(event));
CG_RT_API(cudaEventElapsedTime, (float *out, cudaEvent_t start, cudaEvent_t end),
          cu->cuEventElapsedTime(out, start, end));
CG_RT_TWINS(cudaStreamSynchronize, _ptsz, (cudaStream_t stream), cu->cuStreamSynchronize(stream));
CG_RT_TWINS(cudaStreamQuery, _ptsz, (cudaStream_t stream), cu->cuStreamQuery(stream));
CG_RT_TWINS(cudaStreamGetFlags, _ptsz, (cudaStream_t stream, unsigned *out),
            cu->cuStreamGetFlags(stream, out));
CG_RT_TWINS(cudaStreamGetPriority, _ptsz, (cudaStream_t stream, int *out),
            cu->cuStreamGetPriority(stream, out));
CG_RT_TWINS(cudaStreamGetId, _ptsz, (cudaStream_t stream, unsigned long long *out),
            cu->cuStreamGetId(stream, out));
CG_RT_TWINS(cudaStreamWaitEvent, _ptsz, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
            cu->cuStreamWaitEvent(stream, event, flags));
CG_RT_TWINS(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t stream),
            cu->cuEventRecord(event, stream));
CG_RT_TWINS(cudaEventRecordWithFlags, _ptsz,
            (cudaEvent_t event, cudaStream_t stream, unsigned flags),
            cu->cuEventRecordWithFlags(event, stream, flags));
CG_RT_TWINS(cudaLaunchHostFunc, _ptsz, (cudaStream_t stream, cudaHostFn_t function, void *argument),
            cu->cuLaunchHostFunc(stream, function, argument));
CG_RT_TWINS(cudaStreamEndCapture, _ptsz, (cudaStream_t stream, cudaGraph_t *out),
            cu->cuStreamEndCapture(stream, out));
CG_RT_TWINS(cudaStreamAddCallback, _ptsz,
            (cudaStream_t stream, cudaStreamCallback_t callback, void *argument, unsigned flags),
            cu->cuStreamAddCallback(stream, as_driver_callback(callback), argument, flags));
CG_RT_TWINS(cudaStreamBeginCapture, _ptsz, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
            cu->cuStreamBeginCapture_v2(stream, (CUstreamCaptureMode)mode));
CG_RT_TWINS(cudaStreamIsCapturing, _ptsz, (cudaStream_t stream, enum cudaStreamCaptureStatus *out),
            cu->cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)out));
CG_RT_API(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode),
          cu->cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode));
#if CUDA_VERSION >= 13000
CG_RT_TWINS(cudaStreamGetCaptureInfo, _ptsz,
            (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
             cudaGraph_t *graph, const cudaGraphNode_t **frontier, const cudaGraphEdgeData **edges,
             size_t *count),
            cu->cuStreamGetCaptureInfo_v3(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id,
                                          graph, frontier, (const CUgraphEdgeData **)edges, count));
#else
CG_RT_TWINS(cudaStreamGetCaptureInfo_v2, _ptsz,
            (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
             cudaGraph_t *graph, const cudaGraphNode_t **frontier, size_t *count),
            cu->cuStreamGetCaptureInfo_v2(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id,
                                          graph, frontier, count));
#endif
