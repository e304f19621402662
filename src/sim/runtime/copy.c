/* Copies and memsets, each sent to the driver entry that the real runtime uses. */
#include "sim/format.h"
#include "sim/runtime/api.h"

/* What a call has in common with every other: its driver, its stream, and whether it is Async. */
struct call {
    cg_rt_entries cu;
    cudaStream_t stream;
    bool async;
};

#define CALL ((struct call){cu, stream, async})
#define EITHER(plain, asynchronous, ...)                                                           \
    (call.async ? call.cu->asynchronous(__VA_ARGS__, call.stream) : call.cu->plain(__VA_ARGS__))

static CUmemorytype type_of(enum cudaMemcpyKind kind, bool is_source, const void *array) {
    if (array || kind == cudaMemcpyDefault)
        return array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
    bool on_device = kind == cudaMemcpyDeviceToDevice ||
                     kind == (is_source ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice);
    return on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

/* One end of a 2D copy. */
struct plane {
    const void *address;
    size_t pitch;
    cudaArray_const_t array;
    size_t x, y;
};

#define PITCHED(address, pitch) ((struct plane){address, pitch, NULL, 0, 0})
#define IN_ARRAY(array, x, y) ((struct plane){NULL, 0, array, x, y})

/* Sets only the address member that the memory type selects. */
#define END(end, type, address, array)                                                             \
    .end##MemoryType = (type), .end##Array = (CUarray)(array),                                     \
    .end##Host = (type) == CU_MEMORYTYPE_HOST ? (void *)(address) : NULL,                          \
    .end##Device = (type) == CU_MEMORYTYPE_HOST ? 0 : (uintptr_t)(address)

static int copy_2d(struct call call, struct plane to, struct plane from, size_t width,
                   size_t height, enum cudaMemcpyKind kind) {
    if ((unsigned)kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (!width || !height)
        return 0;
    if (height > 1 && ((!to.array && to.pitch < width) || (!from.array && from.pitch < width)))
        return cudaErrorInvalidPitchValue;
    CUmemorytype to_type = type_of(kind, false, to.array),
                 from_type = type_of(kind, true, from.array);
    CUDA_MEMCPY2D copy = {END(dst, to_type, to.address, to.array),
                          END(src, from_type, from.address, from.array),
                          .dstPitch = to.pitch,
                          .dstXInBytes = to.x,
                          .dstY = to.y,
                          .srcPitch = from.pitch,
                          .srcXInBytes = from.x,
                          .srcY = from.y,
                          .WidthInBytes = width,
                          .Height = height};
    return EITHER(cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2, &copy);
}

static int copy_1d(struct call call, void *to, const void *from, size_t size,
                   enum cudaMemcpyKind kind) {
    switch (size ? kind : cudaMemcpyHostToHost) {
    case cudaMemcpyHostToDevice:
        return EITHER(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (uintptr_t)to, from, size);
    case cudaMemcpyDeviceToHost:
        return EITHER(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, size);
    case cudaMemcpyDeviceToDevice:
        return EITHER(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (uintptr_t)to, (uintptr_t)from, size);
    case cudaMemcpyDefault:
        return EITHER(cuMemcpy, cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, size);
    default:
        return copy_2d(call, PITCHED(to, size), PITCHED(from, size), size, 1, kind);
    }
}

static int copy_symbol(struct call call, const void *symbol, const void *other, size_t size,
                       size_t offset, enum cudaMemcpyKind kind, enum cudaMemcpyKind usual) {
    void *variable;
    CG_RT_TRY(cg_rt_variable(symbol, offset, size, &variable, &(size_t){0}));
    if (kind != usual && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    return usual == cudaMemcpyHostToDevice ? copy_1d(call, variable, other, size, kind)
                                           : copy_1d(call, (void *)other, variable, size, kind);
}

static int describe_array(CUDA_ARRAY3D_DESCRIPTOR *out, cudaArray_const_t array) {
    return cg_rt_legacy.cuArray3DGetDescriptor_v2(out, (CUarray)array);
}

/* Copies between linear memory and consecutive bytes of an array, a row at a time. */
static int copy_rows(struct call call, struct plane array, const char *linear, size_t size,
                     enum cudaMemcpyKind kind, bool into_array) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CG_RT_TRY(describe_array(&shape, array.array));
    size_t row = shape.Width * cg_sim_element_bytes(&shape);
    if (array.x >= row)
        return cudaErrorInvalidValue;
    while (size) {
        size_t width = size < row - array.x ? size : row - array.x,
               height = width == row ? size / row : 1;
        struct plane flat = PITCHED(linear, width);
        CG_RT_TRY(copy_2d(call, into_array ? array : flat, into_array ? flat : array, width, height,
                          kind));
        array = IN_ARRAY(array.array, 0, array.y + height);
        linear += width * height;
        size -= width * height;
    }
    return 0;
}

int cg_rt_convert_copy(CUDA_MEMCPY3D *out, const struct cudaMemcpy3DParms *given) {
    if (!given || !given->srcArray == !given->srcPtr.ptr || !given->dstArray == !given->dstPtr.ptr)
        return cudaErrorInvalidValue;
    if ((unsigned)given->kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    size_t element = 1; /* with an array on either side, the extent counts its elements */
    if (given->srcArray || given->dstArray) {
        CUDA_ARRAY3D_DESCRIPTOR shape;
        CG_RT_TRY(describe_array(&shape, given->srcArray ? given->srcArray : given->dstArray));
        element = cg_sim_element_bytes(&shape);
    }
    size_t width = given->extent.width * element;
    if ((given->extent.height > 1 || given->extent.depth > 1) &&
        ((!given->srcArray && given->srcPtr.pitch < width) ||
         (!given->dstArray && given->dstPtr.pitch < width)))
        return cudaErrorInvalidPitchValue;
    CUmemorytype to_type = type_of(given->kind, false, given->dstArray),
                 from_type = type_of(given->kind, true, given->srcArray);
#define VOLUME(end, type)                                                                          \
    END(end, type, given->end##Ptr.ptr, given->end##Array),                                        \
        .end##XInBytes = given->end##Pos.x * (given->end##Array ? element : 1),                    \
        .end##Y = given->end##Pos.y, .end##Z = given->end##Pos.z,                                  \
        .end##Pitch = given->end##Ptr.pitch, .end##Height = given->end##Ptr.ysize
    *out = (CUDA_MEMCPY3D){VOLUME(dst, to_type), VOLUME(src, from_type), .WidthInBytes = width,
                           .Height = given->extent.height, .Depth = given->extent.depth};
    return 0;
}

static int copy_3d(struct call call, const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    CG_RT_TRY(cg_rt_convert_copy(&copy, given));
    return EITHER(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, &copy);
}

static int copy_peer(struct call call, void *to, int to_device, const void *from, int from_device,
                     size_t size) {
    CUcontext to_context, from_context;
    CG_RT_TRY(cg_rt_primary(to_device, &to_context));
    CG_RT_TRY(cg_rt_primary(from_device, &from_context));
    return EITHER(cuMemcpyPeer, cuMemcpyPeerAsync, (uintptr_t)to, to_context, (uintptr_t)from,
                  from_context, size);
}

static int copy_3d_peer(struct call call, const struct cudaMemcpy3DPeerParms *given) {
    /* The peer form differs only in having contexts where the plain one has reserved pointers. */
    union {
        CUDA_MEMCPY3D plain;
        CUDA_MEMCPY3D_PEER peer;
    } copy;
    if (!given)
        return cudaErrorInvalidValue;
    CG_RT_TRY(cg_rt_convert_copy(
        &copy.plain, &(struct cudaMemcpy3DParms){given->srcArray, given->srcPos, given->srcPtr,
                                                 given->dstArray, given->dstPos, given->dstPtr,
                                                 given->extent, cudaMemcpyDeviceToDevice}));
    CG_RT_TRY(cg_rt_primary(given->srcDevice, &copy.peer.srcContext));
    CG_RT_TRY(cg_rt_primary(given->dstDevice, &copy.peer.dstContext));
    return EITHER(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, &copy.peer);
}

static int fill_1d(struct call call, void *to, int value, size_t size) {
    return size ? EITHER(cuMemsetD8_v2, cuMemsetD8Async, (uintptr_t)to, value, size) : 0;
}

static int fill_3d(struct call call, struct cudaPitchedPtr to, int value,
                   struct cudaExtent extent) {
    if (extent.height == to.ysize)
        extent = (struct cudaExtent){extent.width, extent.height * extent.depth, 1};
    for (size_t z = 0; z < extent.depth && extent.width && extent.height; z++)
        CG_RT_TRY(EITHER(cuMemsetD2D8_v2, cuMemsetD2D8Async,
                         (uintptr_t)to.ptr + z * to.ysize * to.pitch, to.pitch, value, extent.width,
                         extent.height));
    return 0;
}

#define AREA size_t width, size_t height, enum cudaMemcpyKind kind

CG_RT_PLAIN_AND_ASYNC(cudaMemcpy,
                      (void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
                      copy_1d(CALL, to, from, size, kind));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpyToSymbol,
                      (const void *symbol, const void *from, size_t size, size_t offset,
                       enum cudaMemcpyKind kind),
                      copy_symbol(CALL, symbol, from, size, offset, kind, cudaMemcpyHostToDevice));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpyFromSymbol,
                      (void *to, const void *symbol, size_t size, size_t offset,
                       enum cudaMemcpyKind kind),
                      copy_symbol(CALL, symbol, to, size, offset, kind, cudaMemcpyDeviceToHost));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpy2D,
                      (void *to, size_t to_pitch, const void *from, size_t from_pitch, AREA),
                      copy_2d(CALL, PITCHED(to, to_pitch), PITCHED(from, from_pitch), width, height,
                              kind));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpy2DToArray,
                      (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, AREA),
                      copy_2d(CALL, IN_ARRAY(to, x, y), PITCHED(from, pitch), width, height, kind));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpy2DFromArray,
                      (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, AREA),
                      copy_2d(CALL, PITCHED(to, pitch), IN_ARRAY(from, x, y), width, height, kind));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpyToArray,
                      (cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                       enum cudaMemcpyKind kind),
                      copy_rows(CALL, IN_ARRAY(to, x, y), from, size, kind, true));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpyFromArray,
                      (void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                       enum cudaMemcpyKind kind),
                      copy_rows(CALL, IN_ARRAY(from, x, y), to, size, kind, false));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpy3D, (const struct cudaMemcpy3DParms *given), copy_3d(CALL, given));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *given),
                      copy_3d_peer(CALL, given));
CG_RT_PLAIN_AND_ASYNC(cudaMemcpyPeer,
                      (void *to, int to_device, const void *from, int from_device, size_t size),
                      copy_peer(CALL, to, to_device, from, from_device, size));
CG_RT_PLAIN_AND_ASYNC(cudaMemset, (void *to, int value, size_t size),
                      fill_1d(CALL, to, value, size));
CG_RT_PLAIN_AND_ASYNC(cudaMemset2D,
                      (void *to, size_t pitch, int value, size_t width, size_t height),
                      fill_3d(CALL, (struct cudaPitchedPtr){to, pitch, width, height}, value,
                              (struct cudaExtent){width, height, 1}));
CG_RT_PLAIN_AND_ASYNC(cudaMemset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
                      fill_3d(CALL, to, value, extent));
CG_RT_TWINS(cudaMemcpy2DArrayToArray, _ptds,
            (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
             size_t from_y, AREA),
            copy_2d((struct call){.cu = cu}, IN_ARRAY(to, to_x, to_y),
                    IN_ARRAY(from, from_x, from_y), width, height, kind));

/* The two APIs lay a batch's structures out alike. */
#if CUDA_VERSION >= 13000
CG_RT_TWINS(cudaMemcpyBatchAsync, _ptsz,
            (void *const *to, const void *const *from, const size_t *sizes, size_t count,
             struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
             cudaStream_t stream),
            cu->cuMemcpyBatchAsync_v2((CUdeviceptr *)to, (CUdeviceptr *)from, (size_t *)sizes,
                                      count, (CUmemcpyAttributes *)attributes, starts,
                                      attribute_count, stream));
CG_RT_TWINS(cudaMemcpy3DBatchAsync, _ptsz,
            (size_t count, struct cudaMemcpy3DBatchOp *list, unsigned long long flags,
             cudaStream_t stream),
            cu->cuMemcpy3DBatchAsync_v2(count, (CUDA_MEMCPY3D_BATCH_OP *)list, flags, stream));
#elif CUDA_VERSION >= 12080
CG_RT_TWINS(cudaMemcpyBatchAsync, _ptsz,
            (void **to, void **from, size_t *sizes, size_t count,
             struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
             size_t *failed, cudaStream_t stream),
            cu->cuMemcpyBatchAsync((CUdeviceptr *)to, (CUdeviceptr *)from, sizes, count,
                                   (CUmemcpyAttributes *)attributes, starts, attribute_count,
                                   failed, stream));
CG_RT_TWINS(cudaMemcpy3DBatchAsync, _ptsz,
            (size_t count, struct cudaMemcpy3DBatchOp *list, size_t *failed,
             unsigned long long flags, cudaStream_t stream),
            cu->cuMemcpy3DBatchAsync(count, (CUDA_MEMCPY3D_BATCH_OP *)list, failed, flags, stream));
#endif
