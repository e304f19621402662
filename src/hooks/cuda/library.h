/* The real driver, and the entries that cuguard calls on its own account. */
#pragma once

#include "base/compiler.h"
#include <cuda.h>

/* The member, the exported name and the parameters. Toolkits differ in which names their macros
 * select, so the types are spelt out. */
/* clang-format off */
#define CG_OWN_CALLS(X) \
    X(driver_version,        "cuDriverGetVersion",                (int *)) \
    X(error_name,            "cuGetErrorName",                    (CUresult, const char **)) \
    X(device_attribute,      "cuDeviceGetAttribute",              (int *, CUdevice_attribute, CUdevice)) \
    X(current_context,       "cuCtxGetCurrent",                   (CUcontext *)) \
    X(current_device,        "cuCtxGetDevice",                    (CUdevice *)) \
    X(push_context,          "cuCtxPushCurrent_v2",               (CUcontext)) \
    X(pop_context,           "cuCtxPopCurrent_v2",                (CUcontext *)) \
    X(wait_for_context,      "cuCtxSynchronize",                  (void)) \
    X(primary_state,         "cuDevicePrimaryCtxGetState",        (CUdevice, unsigned *, int *)) \
    X(retain_primary,        "cuDevicePrimaryCtxRetain",          (CUcontext *, CUdevice)) \
    X(release_primary,       "cuDevicePrimaryCtxRelease_v2",      (CUdevice)) \
    X(pointer_attributes,    "cuPointerGetAttributes",            (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(allocate_pinned,       "cuMemHostAlloc",                    (void **, size_t, unsigned)) \
    X(free_pinned,           "cuMemFreeHost",                     (void *)) \
    X(free_device,           "cuMemFree_v2",                      (CUdeviceptr)) \
    X(free_in_stream,        "cuMemFreeAsync",                    (CUdeviceptr, CUstream)) \
    X(upload,                "cuMemcpyHtoDAsync_v2",              (CUdeviceptr, const void *, size_t, CUstream)) \
    X(download,              "cuMemcpyDtoHAsync_v2",              (void *, CUdeviceptr, size_t, CUstream)) \
    X(create_stream,         "cuStreamCreate",                    (CUstream *, unsigned)) \
    X(query_stream,          "cuStreamQuery",                     (CUstream)) \
    X(stream_context,        "cuStreamGetCtx",                    (CUstream, CUcontext *)) \
    X(is_capturing,          "cuStreamIsCapturing",               (CUstream, CUstreamCaptureStatus *)) \
    X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", (CUstreamCaptureMode *)) \
    X(write_value,           "cuStreamWriteValue32_v2",           (CUstream, CUdeviceptr, cuuint32_t, unsigned)) \
    X(fill,                  "cuMemsetD8Async",                   (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(wait_for_stream,       "cuStreamSynchronize",               (CUstream)) \
    X(graph_nodes,           "cuGraphGetNodes",                   (CUgraph, CUgraphNode *, size_t *)) \
    X(graph_edges,           "cuGraphGetEdges",                   (CUgraph, CUgraphNode *, CUgraphNode *, size_t *)) \
    X(graph_edges_with_data, "cuGraphGetEdges_v2",                (CUgraph, CUgraphNode *, CUgraphNode *, void *, size_t *)) \
    X(node_type,             "cuGraphNodeGetType",                (CUgraphNode, CUgraphNodeType *)) \
    X(node_is_enabled,       "cuGraphNodeGetEnabled",             (CUgraphExec, CUgraphNode, unsigned *)) \
    X(copy_node,             "cuGraphMemcpyNodeGetParams",        (CUgraphNode, CUDA_MEMCPY3D *)) \
    X(memset_node,           "cuGraphMemsetNodeGetParams",        (CUgraphNode, CUDA_MEMSET_NODE_PARAMS *)) \
    X(kernel_node,           "cuGraphKernelNodeGetParams_v2",     (CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2 *)) \
    X(event_node,            "cuGraphEventRecordNodeGetEvent",    (CUgraphNode, CUevent *)) \
    X(child_graph,           "cuGraphChildGraphNodeGetGraph",     (CUgraphNode, CUgraph *)) \
    X(describe_array,        "cuArray3DGetDescriptor_v2",         (CUDA_ARRAY3D_DESCRIPTOR *, CUarray)) \
    X(kernel_name,           "cuKernelGetName",                   (const char **, void *)) \
    X(kernel_parameter,      "cuKernelGetParamInfo",              (void *, size_t, size_t *, size_t *)) \
    X(function_name,         "cuFuncGetName",                     (const char **, void *)) \
    X(function_parameter,    "cuFuncGetParamInfo",                (void *, size_t, size_t *, size_t *))
/* clang-format on */

/* Never NULL once the driver is open: an entry that it lacks returns CUDA_ERROR_NOT_SUPPORTED. */
struct cg_own_calls {
#define X(member, name, parameters) CUresult(*member) parameters;
    CG_OWN_CALLS(X)
#undef X
};

extern CG_HIDDEN struct cg_own_calls cg_cuda;

/* The driver's handle, or NULL. With `load`, it is loaded if the program has not done so. May
 * leave an error for dlerror, which the caller must deal with. */
void *cg_driver_open(bool load);
/* As dlsym, but troubles the loader only for a name that the library does not itself define. */
void *cg_driver_entry(void *driver, const char *name);
