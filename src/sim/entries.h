/* Every entry of the simulated driver, by exported name and ABI version. TWIN rows also have a
 * per-thread variant with the given suffix. The resolver and the runtime are both made from it. */
#pragma once

/* Makes cuda.h declare each ABI under its exported name, without the renaming macros. */
#define __CUDA_API_VERSION_INTERNAL
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <string.h>

enum {
    CG_SIM_DEVICES = 2
};

/* The length of the name that the resolver knows an export by: the part before any "_v2". */
static inline size_t cg_sim_base_name_length(const char *symbol) {
    return strcspn(symbol, "_");
}

// clang-format off
#define CG_SIM_ENTRIES_12000(ONE, TWIN) \
    ONE(cuInit, 2000) ONE(cuDriverGetVersion, 2020) ONE(cuGetErrorName, 6000) \
    ONE(cuGetErrorString, 6000) ONE(cuGetExportTable, 3000) ONE(cuGetProcAddress, 11030) \
    ONE(cuGetProcAddress_v2, 12000) ONE(cuDeviceGet, 2000) ONE(cuDeviceGetCount, 2000) \
    ONE(cuDeviceGetName, 2000) ONE(cuDeviceGetAttribute, 2000) ONE(cuDeviceTotalMem_v2, 3020) \
    ONE(cuDeviceGetUuid_v2, 11040) ONE(cuDeviceGetPCIBusId, 4010) \
    ONE(cuDeviceCanAccessPeer, 4000) ONE(cuDevicePrimaryCtxRetain, 7000) \
    ONE(cuDevicePrimaryCtxRelease, 7000) ONE(cuDevicePrimaryCtxRelease_v2, 11000) \
    ONE(cuDevicePrimaryCtxReset, 7000) ONE(cuDevicePrimaryCtxReset_v2, 11000) \
    ONE(cuDevicePrimaryCtxGetState, 7000) ONE(cuDevicePrimaryCtxSetFlags_v2, 11000) \
    ONE(cuCtxCreate_v2, 3020) ONE(cuCtxCreate_v3, 11040) ONE(cuCtxDestroy_v2, 4000) \
    ONE(cuCtxPushCurrent_v2, 4000) ONE(cuCtxPopCurrent_v2, 4000) ONE(cuCtxGetCurrent, 4000) \
    ONE(cuCtxSetCurrent, 4000) ONE(cuCtxGetDevice, 2000) ONE(cuCtxGetFlags, 7000) \
    ONE(cuCtxGetId, 12000) ONE(cuCtxSynchronize, 2000) ONE(cuCtxGetStreamPriorityRange, 5050) \
    ONE(cuCtxGetLimit, 3010) ONE(cuCtxSetLimit, 3010) ONE(cuMemGetInfo_v2, 3020) \
    ONE(cuMemAlloc_v2, 3020) ONE(cuMemAllocPitch_v2, 3020) ONE(cuMemAllocManaged, 6000) \
    ONE(cuMemFree_v2, 3020) ONE(cuMemHostAlloc, 2020) ONE(cuMemAllocHost_v2, 3020) \
    ONE(cuMemFreeHost, 2000) ONE(cuMemHostRegister_v2, 6050) ONE(cuMemHostUnregister, 4000) \
    ONE(cuMemHostGetDevicePointer_v2, 3020) ONE(cuMemHostGetFlags, 2030) \
    ONE(cuMemGetAddressRange_v2, 3020) ONE(cuPointerGetAttribute, 4000) \
    ONE(cuPointerGetAttributes, 7000) TWIN(cuMemPrefetchAsync, 8000, _ptsz) \
    ONE(cuTexObjectCreate, 5000) \
    ONE(cuMemAdvise, 8000) TWIN(cuStreamAttachMemAsync, 6000, _ptsz) \
    TWIN(cuMemAllocAsync, 11020, _ptsz) TWIN(cuMemAllocFromPoolAsync, 11020, _ptsz) \
    TWIN(cuMemFreeAsync, 11020, _ptsz) ONE(cuMemPoolCreate, 11020) ONE(cuMemPoolDestroy, 11020) \
    ONE(cuMemPoolSetAccess, 11020) ONE(cuGraphAddMemAllocNode, 11040) \
    ONE(cuCtxEnablePeerAccess, 4000) ONE(cuCtxDisablePeerAccess, 4000) \
    ONE(cuDeviceGetP2PAttribute, 8000) ONE(cuCtxAttach, 2000) ONE(cuCtxDetach, 2000) \
    ONE(cuMemPoolTrimTo, 11020) ONE(cuMemPoolSetAttribute, 11020) \
    ONE(cuMemPoolGetAttribute, 11020) ONE(cuDeviceGetDefaultMemPool, 11020) \
    ONE(cuDeviceGetMemPool, 11020) ONE(cuDeviceSetMemPool, 11020) ONE(cuMemAddressReserve, 10020) \
    ONE(cuMemAddressFree, 10020) ONE(cuMemCreate, 10020) ONE(cuMemRelease, 10020) \
    ONE(cuMemMap, 10020) ONE(cuMemUnmap, 10020) ONE(cuMemSetAccess, 10020) \
    ONE(cuMemGetAllocationGranularity, 10020) ONE(cuArrayCreate_v2, 3020) \
    ONE(cuArray3DCreate_v2, 3020) ONE(cuArrayGetDescriptor_v2, 3020) \
    ONE(cuArray3DGetDescriptor_v2, 3020) ONE(cuArrayDestroy, 2000) TWIN(cuMemcpy, 4000, _ptds) \
    TWIN(cuMemcpyAsync, 4000, _ptsz) TWIN(cuMemcpyHtoD_v2, 3020, _ptds) \
    TWIN(cuMemcpyDtoH_v2, 3020, _ptds) TWIN(cuMemcpyDtoD_v2, 3020, _ptds) \
    TWIN(cuMemcpyHtoDAsync_v2, 3020, _ptsz) TWIN(cuMemcpyDtoHAsync_v2, 3020, _ptsz) \
    TWIN(cuMemcpyDtoDAsync_v2, 3020, _ptsz) TWIN(cuMemcpyHtoA_v2, 3020, _ptds) \
    TWIN(cuMemcpyAtoH_v2, 3020, _ptds) TWIN(cuMemcpyDtoA_v2, 3020, _ptds) \
    TWIN(cuMemcpyAtoD_v2, 3020, _ptds) TWIN(cuMemcpyAtoA_v2, 3020, _ptds) \
    TWIN(cuMemcpyHtoAAsync_v2, 3020, _ptsz) TWIN(cuMemcpyAtoHAsync_v2, 3020, _ptsz) \
    TWIN(cuMemcpy2D_v2, 3020, _ptds) TWIN(cuMemcpy2DUnaligned_v2, 3020, _ptds) \
    TWIN(cuMemcpy3D_v2, 3020, _ptds) TWIN(cuMemcpy2DAsync_v2, 3020, _ptsz) \
    TWIN(cuMemcpy3DAsync_v2, 3020, _ptsz) TWIN(cuMemcpyPeer, 4000, _ptds) \
    TWIN(cuMemcpy3DPeer, 4000, _ptds) TWIN(cuMemcpyPeerAsync, 4000, _ptsz) \
    TWIN(cuMemcpy3DPeerAsync, 4000, _ptsz) TWIN(cuMemsetD8_v2, 3020, _ptds) \
    TWIN(cuMemsetD8Async, 3020, _ptsz) TWIN(cuMemsetD16_v2, 3020, _ptds) \
    TWIN(cuMemsetD16Async, 3020, _ptsz) TWIN(cuMemsetD32_v2, 3020, _ptds) \
    TWIN(cuMemsetD32Async, 3020, _ptsz) TWIN(cuMemsetD2D8_v2, 3020, _ptds) \
    TWIN(cuMemsetD2D8Async, 3020, _ptsz) TWIN(cuMemsetD2D16_v2, 3020, _ptds) \
    TWIN(cuMemsetD2D16Async, 3020, _ptsz) TWIN(cuMemsetD2D32_v2, 3020, _ptds) \
    TWIN(cuMemsetD2D32Async, 3020, _ptsz) ONE(cuStreamCreate, 2000) \
    ONE(cuStreamCreateWithPriority, 5050) ONE(cuStreamDestroy_v2, 4000) \
    TWIN(cuStreamSynchronize, 2000, _ptsz) TWIN(cuStreamQuery, 2000, _ptsz) \
    TWIN(cuStreamWaitEvent, 3020, _ptsz) TWIN(cuStreamGetFlags, 5050, _ptsz) \
    TWIN(cuStreamGetPriority, 5050, _ptsz) TWIN(cuStreamGetCtx, 9020, _ptsz) \
    TWIN(cuStreamGetId, 12000, _ptsz) TWIN(cuLaunchHostFunc, 10000, _ptsz) \
    TWIN(cuStreamAddCallback, 5000, _ptsz) TWIN(cuStreamWriteValue32_v2, 11070, _ptsz) \
    TWIN(cuStreamWriteValue64_v2, 11070, _ptsz) TWIN(cuStreamWaitValue32_v2, 11070, _ptsz) \
    TWIN(cuStreamWaitValue64_v2, 11070, _ptsz) ONE(cuEventCreate, 2000) \
    ONE(cuEventDestroy_v2, 4000) TWIN(cuEventRecord, 2000, _ptsz) \
    TWIN(cuEventRecordWithFlags, 11010, _ptsz) ONE(cuEventQuery, 2000) \
    ONE(cuEventSynchronize, 2000) ONE(cuEventElapsedTime, 2000) \
    TWIN(cuStreamBeginCapture_v2, 10010, _ptsz) TWIN(cuStreamEndCapture, 10000, _ptsz) \
    TWIN(cuStreamIsCapturing, 10000, _ptsz) TWIN(cuStreamGetCaptureInfo_v2, 11030, _ptsz) \
    ONE(cuThreadExchangeStreamCaptureMode, 10010) ONE(cuGraphCreate, 10000) \
    ONE(cuGraphDestroy, 10000) ONE(cuGraphClone, 10000) ONE(cuGraphNodeFindInClone, 10000) \
    ONE(cuGraphGetNodes, 10000) ONE(cuGraphNodeGetType, 10000) ONE(cuGraphAddDependencies, 10000) \
    ONE(cuGraphGetEdges, 10000) ONE(cuGraphAddEmptyNode, 10000) ONE(cuGraphAddChildGraphNode, 10000) \
    ONE(cuGraphChildGraphNodeGetGraph, 10000) ONE(cuGraphAddEventRecordNode, 11010) \
    ONE(cuGraphEventRecordNodeGetEvent, 11010) ONE(cuGraphExecEventRecordNodeSetEvent, 11010) \
    ONE(cuGraphAddEventWaitNode, 11010) ONE(cuGraphAddMemcpyNode, 10000) \
    ONE(cuGraphMemcpyNodeGetParams, 10000) ONE(cuGraphMemcpyNodeSetParams, 10000) \
    ONE(cuGraphExecMemcpyNodeSetParams, 10020) ONE(cuGraphAddMemsetNode, 10000) \
    ONE(cuGraphMemsetNodeGetParams, 10000) ONE(cuGraphMemsetNodeSetParams, 10000) \
    ONE(cuGraphExecMemsetNodeSetParams, 10020) ONE(cuGraphAddHostNode, 10000) \
    ONE(cuGraphHostNodeGetParams, 10000) ONE(cuGraphHostNodeSetParams, 10000) \
    ONE(cuGraphExecHostNodeSetParams, 10020) ONE(cuGraphAddKernelNode_v2, 12000) \
    ONE(cuGraphKernelNodeGetParams_v2, 12000) ONE(cuGraphKernelNodeSetParams_v2, 12000) \
    ONE(cuGraphExecKernelNodeSetParams_v2, 12000) ONE(cuGraphExecChildGraphNodeSetParams, 11010) \
    ONE(cuGraphInstantiateWithFlags, 11040) TWIN(cuGraphInstantiateWithParams, 12000, _ptsz) \
    ONE(cuGraphExecUpdate_v2, 12000) ONE(cuGraphNodeSetEnabled, 11060) \
    ONE(cuGraphNodeGetEnabled, 11060) TWIN(cuGraphLaunch, 10000, _ptsz) \
    TWIN(cuGraphUpload, 11010, _ptsz) ONE(cuGraphExecDestroy, 10000) \
    ONE(cuLibraryLoadData, 12000) ONE(cuLibraryUnload, 12000) ONE(cuLibraryGetKernel, 12000) \
    ONE(cuLibraryGetGlobal, 12000) ONE(cuLibraryGetManaged, 12000) \
    ONE(cuKernelGetFunction, 12000) ONE(cuModuleLoadData, 2000) ONE(cuModuleUnload, 2000) \
    ONE(cuModuleGetFunction, 2000) ONE(cuModuleGetGlobal_v2, 3020) ONE(cuFuncSetAttribute, 9000) \
    TWIN(cuLaunchKernel, 4000, _ptsz) TWIN(cuLaunchKernelEx, 11060, _ptsz) \
    TWIN(cuLaunchCooperativeKernel, 9000, _ptsz)

#if CUDA_VERSION >= 12020
#define CG_SIM_ENTRIES_12020(ONE, TWIN) \
    TWIN(cuMemPrefetchAsync_v2, 12020, _ptsz) ONE(cuMemAdvise_v2, 12020)
#else
#define CG_SIM_ENTRIES_12020(ONE, TWIN)
#endif

#if CUDA_VERSION >= 12030
#define CG_SIM_ENTRIES_12030(ONE, TWIN) \
    ONE(cuFuncGetName, 12030) ONE(cuKernelGetName, 12030) \
    TWIN(cuStreamGetCaptureInfo_v3, 12030, _ptsz) ONE(cuGraphAddDependencies_v2, 12030) \
    ONE(cuGraphGetEdges_v2, 12030)
#else
#define CG_SIM_ENTRIES_12030(ONE, TWIN)
#endif

#if CUDA_VERSION >= 12040
#define CG_SIM_ENTRIES_12040(ONE, TWIN) \
    ONE(cuFuncGetParamInfo, 12040) ONE(cuKernelGetParamInfo, 12040)
#else
#define CG_SIM_ENTRIES_12040(ONE, TWIN)
#endif

#if CUDA_VERSION >= 12050
#define CG_SIM_ENTRIES_12050(ONE, TWIN) \
    ONE(cuCtxCreate_v4, 12050) TWIN(cuStreamGetCtx_v2, 12050, _ptsz) \
    ONE(cuCtxRecordEvent, 12050) ONE(cuCtxWaitEvent, 12050)
#else
#define CG_SIM_ENTRIES_12050(ONE, TWIN)
#endif

#if CUDA_VERSION >= 12080
#define CG_SIM_ENTRIES_12080(ONE, TWIN) \
    ONE(cuEventElapsedTime_v2, 12080) TWIN(cuMemcpyBatchAsync, 12080, _ptsz) \
    TWIN(cuMemcpy3DBatchAsync, 12080, _ptsz)
#else
#define CG_SIM_ENTRIES_12080(ONE, TWIN)
#endif

#if CUDA_VERSION >= 13000
#define CG_SIM_ENTRIES_13000(ONE, TWIN) \
    TWIN(cuMemcpyBatchAsync_v2, 13000, _ptsz) TWIN(cuMemcpy3DBatchAsync_v2, 13000, _ptsz) \
    ONE(cuCtxSynchronize_v2, 13000) ONE(cuCtxGetDevice_v2, 13000)
#else
#define CG_SIM_ENTRIES_13000(ONE, TWIN)
#endif

#define CG_SIM_ENTRIES(ONE, TWIN) \
    CG_SIM_ENTRIES_12000(ONE, TWIN) CG_SIM_ENTRIES_12020(ONE, TWIN) \
    CG_SIM_ENTRIES_12030(ONE, TWIN) CG_SIM_ENTRIES_12040(ONE, TWIN) \
    CG_SIM_ENTRIES_12050(ONE, TWIN) CG_SIM_ENTRIES_12080(ONE, TWIN) \
    CG_SIM_ENTRIES_13000(ONE, TWIN)
// clang-format on
