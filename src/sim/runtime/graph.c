/* Graphs. */
#include "sim/runtime/api.h"

/* A node's parameters in the driver's terms, on their way in or out. */
static _Thread_local union {
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS set;
    CUDA_HOST_NODE_PARAMS host;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
} draft;
static _Thread_local int draft_error;

#define AFTER(conversion, call) ((draft_error = (conversion)) ? draft_error : (int)(call))

static CUcontext context(void) {
    CUcontext current = NULL;
    cg_rt_legacy.cuCtxGetCurrent(&current);
    return current;
}

static int draft_copy(const struct cudaMemcpy3DParms *given) {
    return cg_rt_convert_copy(&draft.copy, given);
}

static int draft_copy_1d(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return draft_copy(&(struct cudaMemcpy3DParms){.dstPtr = {to, size, size, 1},
                                                  .srcPtr = {(void *)from, size, size, 1},
                                                  .extent = {size, 1, 1},
                                                  .kind = kind});
}

static int draft_set(const struct cudaMemsetParams *given) {
    if (!given)
        return cudaErrorInvalidValue;
    draft.set = (CUDA_MEMSET_NODE_PARAMS){(uintptr_t)given->dst, given->pitch, given->value,
                                          given->elementSize,    given->width, given->height};
    return 0;
}

static int draft_host(const struct cudaHostNodeParams *given) {
    if (!given)
        return cudaErrorInvalidValue;
    draft.host = (CUDA_HOST_NODE_PARAMS){given->fn, given->userData};
    return 0;
}

static int draft_kernel(const struct cudaKernelNodeParams *given) {
    if (!given)
        return cudaErrorInvalidValue;
    dim3 grid = given->gridDim, block = given->blockDim;
    draft.kernel = (CUDA_KERNEL_NODE_PARAMS_v2){NULL,
                                                grid.x,
                                                grid.y,
                                                grid.z,
                                                block.x,
                                                block.y,
                                                block.z,
                                                given->sharedMemBytes,
                                                given->kernelParams,
                                                given->extra,
                                                (CUkernel)cg_rt_kernel(given->func),
                                                NULL};
    return 0;
}

#define PITCHED(end)                                                                               \
    {                                                                                              \
        copy->end##MemoryType == CU_MEMORYTYPE_HOST ? (void *)copy->end##Host                      \
                                                    : (void *)copy->end##Device,                   \
            copy->end##Pitch, copy->WidthInBytes, copy->end##Height                                \
    }

static int give_copy(struct cudaMemcpy3DParms *out) {
    const CUDA_MEMCPY3D *copy = &draft.copy;
    if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        return cudaErrorNotSupported;
    struct cudaMemcpy3DParms given = {.srcPos = {copy->srcXInBytes, copy->srcY, copy->srcZ},
                                      .srcPtr = PITCHED(src),
                                      .dstPos = {copy->dstXInBytes, copy->dstY, copy->dstZ},
                                      .dstPtr = PITCHED(dst),
                                      .extent = {copy->WidthInBytes, copy->Height, copy->Depth},
                                      .kind = cudaMemcpyDefault};
    if (copy->srcMemoryType != CU_MEMORYTYPE_UNIFIED &&
        copy->dstMemoryType != CU_MEMORYTYPE_UNIFIED)
        given.kind = 2 * (copy->srcMemoryType == CU_MEMORYTYPE_DEVICE) +
                     (copy->dstMemoryType == CU_MEMORYTYPE_DEVICE);
    return CG_RT_GIVE(out, given);
}

static int give_set(struct cudaMemsetParams *out) {
    struct cudaMemsetParams given = {(void *)draft.set.dst, draft.set.pitch, draft.set.value,
                                     draft.set.elementSize, draft.set.width, draft.set.height};
    return CG_RT_GIVE(out, given);
}

static int give_host(struct cudaHostNodeParams *out) {
    struct cudaHostNodeParams given = {draft.host.fn, draft.host.userData};
    return CG_RT_GIVE(out, given);
}

static int give_kernel(struct cudaKernelNodeParams *out) {
    const CUDA_KERNEL_NODE_PARAMS_v2 *launch = &draft.kernel;
    struct cudaKernelNodeParams given = {(void *)cg_rt_host_function(launch->kern),
                                         {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
                                         {launch->blockDimX, launch->blockDimY, launch->blockDimZ},
                                         launch->sharedMemBytes,
                                         launch->kernelParams,
                                         launch->extra};
    return CG_RT_GIVE(out, given);
}

#define NEW_NODE cudaGraphNode_t *out, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define LINEAR void *to, const void *from, size_t size, enum cudaMemcpyKind kind

CG_RT_API(cudaGraphAddMemcpyNode, (NEW_NODE, const struct cudaMemcpy3DParms *given),
          AFTER(draft_copy(given),
                cu->cuGraphAddMemcpyNode(out, graph, after, count, &draft.copy, context())));
CG_RT_API(cudaGraphMemcpyNodeSetParams,
          (cudaGraphNode_t node, const struct cudaMemcpy3DParms *given),
          AFTER(draft_copy(given), cu->cuGraphMemcpyNodeSetParams(node, &draft.copy)));
CG_RT_API(cudaGraphExecMemcpyNodeSetParams,
          (cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaMemcpy3DParms *given),
          AFTER(draft_copy(given),
                cu->cuGraphExecMemcpyNodeSetParams(exec, node, &draft.copy, context())));
CG_RT_API(cudaGraphAddMemcpyNode1D, (NEW_NODE, LINEAR),
          AFTER(draft_copy_1d(to, from, size, kind),
                cu->cuGraphAddMemcpyNode(out, graph, after, count, &draft.copy, context())));
CG_RT_API(cudaGraphMemcpyNodeSetParams1D, (cudaGraphNode_t node, LINEAR),
          AFTER(draft_copy_1d(to, from, size, kind),
                cu->cuGraphMemcpyNodeSetParams(node, &draft.copy)));
CG_RT_API(cudaGraphExecMemcpyNodeSetParams1D, (cudaGraphExec_t exec, cudaGraphNode_t node, LINEAR),
          AFTER(draft_copy_1d(to, from, size, kind),
                cu->cuGraphExecMemcpyNodeSetParams(exec, node, &draft.copy, context())));
CG_RT_API(cudaGraphMemcpyNodeGetParams, (cudaGraphNode_t node, struct cudaMemcpy3DParms *out),
          AFTER(cu->cuGraphMemcpyNodeGetParams(node, &draft.copy), give_copy(out)));

CG_RT_API(cudaGraphAddMemsetNode, (NEW_NODE, const struct cudaMemsetParams *given),
          AFTER(draft_set(given),
                cu->cuGraphAddMemsetNode(out, graph, after, count, &draft.set, context())));
CG_RT_API(cudaGraphMemsetNodeSetParams,
          (cudaGraphNode_t node, const struct cudaMemsetParams *given),
          AFTER(draft_set(given), cu->cuGraphMemsetNodeSetParams(node, &draft.set)));
CG_RT_API(cudaGraphExecMemsetNodeSetParams,
          (cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaMemsetParams *given),
          AFTER(draft_set(given),
                cu->cuGraphExecMemsetNodeSetParams(exec, node, &draft.set, context())));
CG_RT_API(cudaGraphMemsetNodeGetParams, (cudaGraphNode_t node, struct cudaMemsetParams *out),
          AFTER(cu->cuGraphMemsetNodeGetParams(node, &draft.set), give_set(out)));

CG_RT_API(cudaGraphAddHostNode, (NEW_NODE, const struct cudaHostNodeParams *given),
          AFTER(draft_host(given), cu->cuGraphAddHostNode(out, graph, after, count, &draft.host)));
CG_RT_API(cudaGraphHostNodeSetParams,
          (cudaGraphNode_t node, const struct cudaHostNodeParams *given),
          AFTER(draft_host(given), cu->cuGraphHostNodeSetParams(node, &draft.host)));
CG_RT_API(cudaGraphExecHostNodeSetParams,
          (cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaHostNodeParams *given),
          AFTER(draft_host(given), cu->cuGraphExecHostNodeSetParams(exec, node, &draft.host)));
CG_RT_API(cudaGraphHostNodeGetParams, (cudaGraphNode_t node, struct cudaHostNodeParams *out),
          AFTER(cu->cuGraphHostNodeGetParams(node, &draft.host), give_host(out)));

CG_RT_API(cudaGraphAddKernelNode, (NEW_NODE, const struct cudaKernelNodeParams *given),
          AFTER(draft_kernel(given),
                cu->cuGraphAddKernelNode_v2(out, graph, after, count, &draft.kernel)));
CG_RT_API(cudaGraphKernelNodeSetParams,
          (cudaGraphNode_t node, const struct cudaKernelNodeParams *given),
          AFTER(draft_kernel(given), cu->cuGraphKernelNodeSetParams_v2(node, &draft.kernel)));
CG_RT_API(cudaGraphExecKernelNodeSetParams,
          (cudaGraphExec_t exec, cudaGraphNode_t node, const struct cudaKernelNodeParams *given),
          AFTER(draft_kernel(given),
                cu->cuGraphExecKernelNodeSetParams_v2(exec, node, &draft.kernel)));
CG_RT_API(cudaGraphKernelNodeGetParams, (cudaGraphNode_t node, struct cudaKernelNodeParams *out),
          AFTER(cu->cuGraphKernelNodeGetParams_v2(node, &draft.kernel), give_kernel(out)));

CG_RT_API(cudaGraphCreate, (cudaGraph_t * out, unsigned flags), cu->cuGraphCreate(out, flags));
CG_RT_API(cudaGraphDestroy, (cudaGraph_t graph), cu->cuGraphDestroy(graph));
CG_RT_API(cudaGraphClone, (cudaGraph_t * out, cudaGraph_t graph), cu->cuGraphClone(out, graph));
CG_RT_API(cudaGraphNodeFindInClone,
          (cudaGraphNode_t * out, cudaGraphNode_t node, cudaGraph_t clone),
          cu->cuGraphNodeFindInClone(out, node, clone));
CG_RT_API(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *out, size_t *count),
          cu->cuGraphGetNodes(graph, out, count));
CG_RT_API(cudaGraphAddEmptyNode, (NEW_NODE), cu->cuGraphAddEmptyNode(out, graph, after, count));
CG_RT_API(cudaGraphAddChildGraphNode, (NEW_NODE, cudaGraph_t child),
          cu->cuGraphAddChildGraphNode(out, graph, after, count, child));
CG_RT_API(cudaGraphChildGraphNodeGetGraph, (cudaGraphNode_t node, cudaGraph_t *out),
          cu->cuGraphChildGraphNodeGetGraph(node, out));
CG_RT_API(cudaGraphExecChildGraphNodeSetParams,
          (cudaGraphExec_t exec, cudaGraphNode_t node, cudaGraph_t child),
          cu->cuGraphExecChildGraphNodeSetParams(exec, node, child));
CG_RT_API(cudaGraphAddEventRecordNode, (NEW_NODE, cudaEvent_t event),
          cu->cuGraphAddEventRecordNode(out, graph, after, count, event));
CG_RT_API(cudaGraphExecEventRecordNodeSetEvent,
          (cudaGraphExec_t exec, cudaGraphNode_t node, cudaEvent_t event),
          cu->cuGraphExecEventRecordNodeSetEvent(exec, node, event));
CG_RT_API(cudaGraphAddEventWaitNode, (NEW_NODE, cudaEvent_t event),
          cu->cuGraphAddEventWaitNode(out, graph, after, count, event));
CG_RT_API(cudaGraphInstantiate,
          (cudaGraphExec_t * out, cudaGraph_t graph, unsigned long long flags),
          cu->cuGraphInstantiateWithFlags(out, graph, flags));
CG_RT_API(cudaGraphInstantiateWithFlags,
          (cudaGraphExec_t * out, cudaGraph_t graph, unsigned long long flags),
          cu->cuGraphInstantiateWithFlags(out, graph, flags));
CG_RT_API(cudaGraphNodeSetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned enabled),
          cu->cuGraphNodeSetEnabled(exec, node, enabled));
CG_RT_API(cudaGraphNodeGetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned *out),
          cu->cuGraphNodeGetEnabled(exec, node, out));
CG_RT_API(cudaGraphExecDestroy, (cudaGraphExec_t exec), cu->cuGraphExecDestroy(exec));
CG_RT_TWINS(cudaGraphLaunch, _ptsz, (cudaGraphExec_t exec, cudaStream_t stream),
            cu->cuGraphLaunch(exec, stream));
CG_RT_TWINS(cudaGraphUpload, _ptsz, (cudaGraphExec_t exec, cudaStream_t stream),
            cu->cuGraphUpload(exec, stream));
CG_RT_API(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *out),
          cu->cuGraphNodeGetType(node, (CUgraphNodeType *)out));
CG_RT_API(cudaGraphExecUpdate,
          (cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *info),
          cu->cuGraphExecUpdate_v2(exec, graph, (CUgraphExecUpdateResultInfo *)info));
CG_RT_TWINS(cudaGraphInstantiateWithParams, _ptsz,
            (cudaGraphExec_t * out, cudaGraph_t graph, cudaGraphInstantiateParams *options),
            cu->cuGraphInstantiateWithParams(out, graph, (CUDA_GRAPH_INSTANTIATE_PARAMS *)options));
#if CUDA_VERSION >= 13000
CG_RT_API(cudaGraphAddDependencies,
          (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
           const cudaGraphEdgeData *edges, size_t count),
          cu->cuGraphAddDependencies_v2(graph, from, to, (const CUgraphEdgeData *)edges, count));
#else
CG_RT_API(cudaGraphAddDependencies,
          (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
          cu->cuGraphAddDependencies(graph, from, to, count));
#endif
