/* The devices, the versions and the driver's entry points. */
#include "sim/runtime/api.h"

static int attribute(CUdevice_attribute which) {
    int value = 0;
    cg_rt_legacy.cuDeviceGetAttribute(&value, which, 0);
    return value;
}

#define GET(name) attribute(CU_DEVICE_ATTRIBUTE_##name)

static int get_properties(cg_rt_entries cu, struct cudaDeviceProp *out, int device) {
    if (!out)
        return cudaErrorInvalidValue;
    *out = (struct cudaDeviceProp){
        .maxThreadsPerBlock = GET(MAX_THREADS_PER_BLOCK),
        .maxThreadsDim[0] = GET(MAX_BLOCK_DIM_X),
        .maxThreadsDim[1] = GET(MAX_BLOCK_DIM_Y),
        .maxThreadsDim[2] = GET(MAX_BLOCK_DIM_Z),
        .maxGridSize[0] = GET(MAX_GRID_DIM_X),
        .maxGridSize[1] = GET(MAX_GRID_DIM_Y),
        .maxGridSize[2] = GET(MAX_GRID_DIM_Z),
        .sharedMemPerBlock = GET(MAX_SHARED_MEMORY_PER_BLOCK),
        .sharedMemPerBlockOptin = GET(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .sharedMemPerMultiprocessor = GET(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .totalConstMem = GET(TOTAL_CONSTANT_MEMORY),
        .warpSize = GET(WARP_SIZE),
        .memPitch = GET(MAX_PITCH),
        .regsPerBlock = GET(MAX_REGISTERS_PER_BLOCK),
        .regsPerMultiprocessor = GET(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .memoryBusWidth = GET(GLOBAL_MEMORY_BUS_WIDTH),
        .l2CacheSize = GET(L2_CACHE_SIZE),
        .textureAlignment = GET(TEXTURE_ALIGNMENT),
        .multiProcessorCount = GET(MULTIPROCESSOR_COUNT),
        .maxThreadsPerMultiProcessor = GET(MAX_THREADS_PER_MULTIPROCESSOR),
        .maxBlocksPerMultiProcessor = GET(MAX_BLOCKS_PER_MULTIPROCESSOR),
        .major = GET(COMPUTE_CAPABILITY_MAJOR),
        .minor = GET(COMPUTE_CAPABILITY_MINOR),
        .asyncEngineCount = GET(ASYNC_ENGINE_COUNT),
        .canMapHostMemory = GET(CAN_MAP_HOST_MEMORY),
        .concurrentKernels = GET(CONCURRENT_KERNELS),
        .unifiedAddressing = GET(UNIFIED_ADDRESSING),
        .streamPrioritiesSupported = GET(STREAM_PRIORITIES_SUPPORTED),
        .managedMemory = GET(MANAGED_MEMORY),
        .concurrentManagedAccess = GET(CONCURRENT_MANAGED_ACCESS),
        .cooperativeLaunch = GET(COOPERATIVE_LAUNCH),
        .canUseHostPointerForRegisteredMem = GET(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM),
        .hostRegisterSupported = GET(HOST_REGISTER_SUPPORTED),
        .memoryPoolsSupported = GET(MEMORY_POOLS_SUPPORTED),
    };
    CG_RT_TRY(cu->cuDeviceGetName(out->name, sizeof out->name, device));
    CG_RT_TRY(cu->cuDeviceGetUuid_v2(&out->uuid, device));
    return cu->cuDeviceTotalMem_v2(&out->totalGlobalMem, device);
}

static int set_peer_access(cg_rt_entries cu, int device, bool enable, unsigned flags) {
    CUcontext peer;
    CG_RT_TRY(cg_rt_primary(device, &peer));
    return enable ? cu->cuCtxEnablePeerAccess(peer, flags) : cu->cuCtxDisablePeerAccess(peer);
}

static int find_entry(cg_rt_entries cu, const char *name, void **out, unsigned version,
                      unsigned long long flags, enum cudaDriverEntryPointQueryResult *status) {
    if (flags == cudaEnableDefault && cu == &cg_rt_per_thread)
        flags = cudaEnablePerThreadDefaultStream;
    return cu->cuGetProcAddress_v2(name, out, (int)version, flags,
                                   (CUdriverProcAddressQueryResult *)status);
}

cudaError_t cudaRuntimeGetVersion(int *out) {
    return cg_rt_leave(CG_RT_GIVE(out, CUDART_VERSION));
}

cudaError_t cudaDriverGetVersion(int *out) {
    cg_rt_need_driver();
    return cg_rt_leave(cg_rt_legacy.cuDriverGetVersion ? (int)cg_rt_legacy.cuDriverGetVersion(out)
                                                       : CG_RT_GIVE(out, 0));
}

CG_RT_FREE_API(cudaGetDeviceCount, (int *out), cu->cuDeviceGetCount(out));
CG_RT_FREE_API(cudaGetDevice, (int *out), cu->cuDeviceGet(out, cg_rt_device()));
CG_RT_FREE_API(cudaGetDeviceProperties, (struct cudaDeviceProp * out, int device),
               get_properties(cu, out, device));
CG_RT_FREE_API(cudaDeviceGetAttribute, (int *out, enum cudaDeviceAttr which, int device),
               cu->cuDeviceGetAttribute(out, (CUdevice_attribute)which, device));
CG_RT_FREE_API(cudaDeviceGetPCIBusId, (char *out, int size, int device),
               cu->cuDeviceGetPCIBusId(out, size, device));
CG_RT_FREE_API(cudaDeviceCanAccessPeer, (int *out, int device, int peer),
               cu->cuDeviceCanAccessPeer(out, device, peer));
CG_RT_FREE_API(cudaSetDeviceFlags, (unsigned flags),
               cu->cuDevicePrimaryCtxSetFlags_v2(cg_rt_device(), flags));
CG_RT_FREE_API(cudaDeviceGetP2PAttribute,
               (int *out, enum cudaDeviceP2PAttr which, int device, int peer),
               cu->cuDeviceGetP2PAttribute(out, (CUdevice_P2PAttribute)which, device, peer));
CG_RT_API(cudaDeviceEnablePeerAccess, (int peer, unsigned flags),
          set_peer_access(cu, peer, true, flags));
CG_RT_API(cudaDeviceDisablePeerAccess, (int peer), set_peer_access(cu, peer, false, 0));
CG_RT_API(cudaGetDeviceFlags, (unsigned *out), cu->cuCtxGetFlags(out));
CG_RT_API(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
          cu->cuCtxGetStreamPriorityRange(least, greatest));
CG_RT_API(cudaDeviceGetLimit, (size_t * out, enum cudaLimit limit),
          cu->cuCtxGetLimit(out, (CUlimit)limit));
CG_RT_API(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value),
          cu->cuCtxSetLimit((CUlimit)limit, value));
CG_RT_TWINS(cudaGetDriverEntryPoint, _ptsz,
            (const char *name, void **out, unsigned long long flags,
             enum cudaDriverEntryPointQueryResult *status),
            find_entry(cu, name, out, CUDART_VERSION, flags, status));
#if CUDA_VERSION >= 12050
CG_RT_TWINS(cudaGetDriverEntryPointByVersion, _ptsz,
            (const char *name, void **out, unsigned version, unsigned long long flags,
             enum cudaDriverEntryPointQueryResult *status),
            find_entry(cu, name, out, version, flags, status));
#endif
#if CUDA_VERSION >= 13000
CG_RT_API(cudaDeviceSynchronize, (void), cu->cuCtxSynchronize_v2(NULL));
#else
CG_RT_API(cudaDeviceSynchronize, (void), cu->cuCtxSynchronize());
#endif
