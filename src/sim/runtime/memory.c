/* Allocation, release and questions about memory. */
#include "sim/format.h"
#include "sim/runtime/api.h"

/* The runtime, unlike the driver, takes a size of 0 and answers with a null pointer. */
#define UNLESS_EMPTY(size, call) ((size) ? (int)(call) : CG_RT_GIVE(out, NULL))

static int allocate_pitched(cg_rt_entries cu, void **out, size_t *pitch, size_t width,
                            size_t height) {
    CG_RT_TRY(CG_RT_GIVE(pitch, 0));
    return UNLESS_EMPTY(width && height,
                        cu->cuMemAllocPitch_v2((CUdeviceptr *)out, pitch, width, height, 4));
}

static int allocate_3d(cg_rt_entries cu, struct cudaPitchedPtr *out, struct cudaExtent extent) {
    CG_RT_TRY(
        CG_RT_GIVE(out, ((struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height})));
    return allocate_pitched(cu, &out->ptr, &out->pitch, extent.width, extent.height * extent.depth);
}

#define FORMAT(format, kind, bits) {CU_AD_FORMAT_##format, cudaChannelFormatKind##kind, bits},

static int allocate_array(cg_rt_entries cu, cudaArray_t *out,
                          const struct cudaChannelFormatDesc *channels, struct cudaExtent extent,
                          unsigned flags) {
    static const struct {
        CUarray_format format;
        enum cudaChannelFormatKind kind;
        int bits;
    } formats[] = {CG_SIM_FORMATS(FORMAT)};
    for (size_t i = 0; channels && i < sizeof formats / sizeof *formats; i++) {
        unsigned count = 1 + !!channels->y + !!channels->z + !!channels->w;
        CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width,      extent.height, extent.depth,
                                         formats[i].format, count,         flags};
        if (formats[i].kind == channels->f && formats[i].bits == channels->x)
            return cu->cuArray3DCreate_v2((CUarray *)out, &shape);
    }
    return cudaErrorInvalidChannelDescriptor;
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static int describe(cg_rt_entries cu, struct cudaPointerAttributes *out, const void *address) {
    struct cudaPointerAttributes found = {0};
    unsigned type = 0, managed = 0;
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&type, &managed, &found.device, &found.devicePointer, &found.hostPointer};
    CG_RT_TRY(cu->cuPointerGetAttributes(sizeof questions / sizeof *questions, questions, answers,
                                         (uintptr_t)address));
    found.type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    return CG_RT_GIVE(out, found);
}

CG_RT_API(cudaMalloc, (void **out, size_t size),
          UNLESS_EMPTY(size, cu->cuMemAlloc_v2((CUdeviceptr *)out, size)));
CG_RT_API(cudaMallocManaged, (void **out, size_t size, unsigned flags),
          UNLESS_EMPTY(size, cu->cuMemAllocManaged((CUdeviceptr *)out, size, flags)));
CG_RT_API(cudaMallocHost, (void **out, size_t size), cu->cuMemHostAlloc(out, size, 0));
CG_RT_API(cudaMallocPitch, (void **out, size_t *pitch, size_t width, size_t height),
          allocate_pitched(cu, out, pitch, width, height));
CG_RT_API(cudaMalloc3D, (struct cudaPitchedPtr * out, struct cudaExtent extent),
          allocate_3d(cu, out, extent));
CG_RT_API(cudaMallocArray,
          (cudaArray_t * out, const struct cudaChannelFormatDesc *channels, size_t width,
           size_t height, unsigned flags),
          allocate_array(cu, out, channels, (struct cudaExtent){width, height, 0}, flags));
CG_RT_API(cudaMalloc3DArray,
          (cudaArray_t * out, const struct cudaChannelFormatDesc *channels,
           struct cudaExtent extent, unsigned flags),
          allocate_array(cu, out, channels, extent, flags));
CG_RT_API(cudaFree, (void *start), start ? cu->cuMemFree_v2((uintptr_t)start) : 0);
CG_RT_API(cudaFreeArray, (cudaArray_t array), array ? cu->cuArrayDestroy((CUarray)array) : 0);
CG_RT_API(cudaHostGetDevicePointer, (void **out, void *host, unsigned flags),
          cu->cuMemHostGetDevicePointer_v2((CUdeviceptr *)out, host, flags));
CG_RT_API(cudaPointerGetAttributes, (struct cudaPointerAttributes * out, const void *address),
          describe(cu, out, address));
CG_RT_API(cudaGetSymbolAddress, (void **out, const void *symbol),
          cg_rt_variable(symbol, 0, 0, out, &(size_t){0}));
CG_RT_API(cudaGetSymbolSize, (size_t * out, const void *symbol),
          cg_rt_variable(symbol, 0, 0, &(void *){0}, out));
CG_RT_API(cudaMemGetInfo, (size_t * available, size_t *total),
          cu->cuMemGetInfo_v2(available, total));
CG_RT_API(cudaHostAlloc, (void **out, size_t size, unsigned flags),
          cu->cuMemHostAlloc(out, size, flags));
CG_RT_API(cudaFreeHost, (void *start), cu->cuMemFreeHost(start));
CG_RT_API(cudaHostRegister, (void *start, size_t size, unsigned flags),
          cu->cuMemHostRegister_v2(start, size, flags));
CG_RT_API(cudaHostUnregister, (void *start), cu->cuMemHostUnregister(start));
CG_RT_API(cudaHostGetFlags, (unsigned *out, void *host), cu->cuMemHostGetFlags(out, host));
CG_RT_API(cudaMemPoolDestroy, (cudaMemPool_t pool), cu->cuMemPoolDestroy(pool));
CG_RT_API(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t keep), cu->cuMemPoolTrimTo(pool, keep));
CG_RT_API(cudaDeviceGetDefaultMemPool, (cudaMemPool_t * out, int device),
          cu->cuDeviceGetDefaultMemPool(out, device));
CG_RT_API(cudaDeviceGetMemPool, (cudaMemPool_t * out, int device),
          cu->cuDeviceGetMemPool(out, device));
CG_RT_API(cudaDeviceSetMemPool, (int device, cudaMemPool_t pool),
          cu->cuDeviceSetMemPool(device, pool));
CG_RT_API(cudaMemPoolCreate, (cudaMemPool_t * out, const struct cudaMemPoolProps *properties),
          cu->cuMemPoolCreate(out, (const CUmemPoolProps *)properties));
CG_RT_API(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr which, void *value),
          cu->cuMemPoolSetAttribute(pool, (CUmemPool_attribute)which, value));
CG_RT_API(cudaMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr which, void *value),
          cu->cuMemPoolGetAttribute(pool, (CUmemPool_attribute)which, value));
CG_RT_TWINS(cudaMallocAsync, _ptsz, (void **out, size_t size, cudaStream_t stream),
            cu->cuMemAllocAsync((CUdeviceptr *)out, size, stream));
CG_RT_TWINS(cudaMallocFromPoolAsync, _ptsz,
            (void **out, size_t size, cudaMemPool_t pool, cudaStream_t stream),
            cu->cuMemAllocFromPoolAsync((CUdeviceptr *)out, size, pool, stream));
CG_RT_TWINS(cudaFreeAsync, _ptsz, (void *start, cudaStream_t stream),
            cu->cuMemFreeAsync((uintptr_t)start, stream));
CG_RT_TWINS(cudaStreamAttachMemAsync, _ptsz,
            (cudaStream_t stream, void *start, size_t size, unsigned flags),
            cu->cuStreamAttachMemAsync(stream, (uintptr_t)start, size, flags));

#if CUDA_VERSION >= 13000
static CUmemLocation convert(struct cudaMemLocation location) {
    return (CUmemLocation){.type = (CUmemLocationType)location.type, .id = location.id};
}

CG_RT_API(cudaMemAdvise,
          (const void *start, size_t size, enum cudaMemoryAdvise advice,
           struct cudaMemLocation location),
          cu->cuMemAdvise_v2((uintptr_t)start, size, (CUmem_advise)advice, convert(location)));
CG_RT_TWINS(cudaMemPrefetchAsync, _ptsz,
            (const void *start, size_t size, struct cudaMemLocation location, unsigned flags,
             cudaStream_t stream),
            cu->cuMemPrefetchAsync_v2((uintptr_t)start, size, convert(location), flags, stream));
#else
CG_RT_API(cudaMemAdvise, (const void *start, size_t size, enum cudaMemoryAdvise advice, int device),
          cu->cuMemAdvise((uintptr_t)start, size, (CUmem_advise)advice, device));
CG_RT_TWINS(cudaMemPrefetchAsync, _ptsz,
            (const void *start, size_t size, int device, cudaStream_t stream),
            cu->cuMemPrefetchAsync((uintptr_t)start, size, device, stream));
#endif
