/* Every family of copy and memset in the driver API. A scenario's name starts with its call. */
#include "operands.h"

/* Initialisers for the fields that the driver's 2D and 3D descriptions share. */
#define DOWNLOAD(to, from)                                                                         \
    .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = (to), .srcMemoryType = CU_MEMORYTYPE_DEVICE,   \
    .srcDevice = (CUdeviceptr)(from)
#define BY_ADDRESS(to, from, type)                                                                 \
    .dstMemoryType = (type), .dstDevice = (CUdeviceptr)(to), .srcMemoryType = (type),              \
    .srcDevice = (CUdeviceptr)(from)
#define PLANE .dstPitch = PITCH, .srcPitch = PITCH, .WidthInBytes = WIDTH, .Height = HEIGHT
#define VOLUME PLANE, .dstHeight = HEIGHT, .srcHeight = HEIGHT, .Depth = DEPTH

SCENARIO(cuMemcpy) {
    CUdeviceptr to = (CUdeviceptr)destination(HEAP, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpy(to, from, BYTES)); // @here
}

SCENARIO(cuMemcpyAsync) {
    CUdeviceptr to = (CUdeviceptr)destination(MANAGED, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(PINNED, BYTES);
    TRY(cuMemcpyAsync(to, from, BYTES, stream)); // @here
}

SCENARIO(cuMemcpyHtoD) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    void *from = source(HEAP, BYTES);
    TRY(cuMemcpyHtoD(to, from, BYTES)); // @here
}

SCENARIO(cuMemcpyHtoDAsync) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    void *from = source(PINNED, BYTES);
    TRY(cuMemcpyHtoDAsync(to, from, BYTES, stream)); // @here
}

SCENARIO(cuMemcpyDtoH) {
    void *to = destination(HEAP, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyDtoH(to, from, BYTES)); // @here
}

SCENARIO(cuMemcpyDtoHAsync) {
    void *to = destination(PINNED, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyDtoHAsync(to, from, BYTES, 0)); // @here
}

SCENARIO(cuMemcpyDtoD) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyDtoD(to, from, BYTES)); // @here
}

SCENARIO(cuMemcpyDtoDAsync) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyDtoDAsync(to, from, BYTES, stream)); // @here
}

SCENARIO(cuMemcpyHtoA) {
    CUarray to = filled_array(BYTES, 0, 0);
    void *from = source(HEAP, BYTES);
    TRY(cuMemcpyHtoA(to, 0, from, BYTES)); // @here
}

SCENARIO(cuMemcpyHtoAAsync) {
    CUarray to = filled_array(BYTES, 0, 0);
    void *from = source(PINNED, BYTES);
    TRY(cuMemcpyHtoAAsync(to, 0, from, BYTES, stream)); // @here
}

SCENARIO(cuMemcpyAtoH) {
    void *to = destination(HEAP, BYTES);
    CUarray from = filled_array(BYTES, 0, 0);
    TRY(cuMemcpyAtoH(to, from, 0, BYTES)); // @here
}

SCENARIO(cuMemcpyAtoHAsync) {
    void *to = destination(PINNED, BYTES);
    CUarray from = filled_array(BYTES, 0, 0);
    TRY(cuMemcpyAtoHAsync(to, from, 0, BYTES, stream)); // @here
}

SCENARIO(cuMemcpyDtoA) {
    CUarray to = filled_array(BYTES, 0, 0);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyDtoA(to, 0, from, BYTES)); // @here
}

SCENARIO(cuMemcpyAtoD) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUarray from = filled_array(BYTES, 0, 0);
    TRY(cuMemcpyAtoD(to, from, 0, BYTES)); // @here
}

SCENARIO(cuMemcpy2D) {
    void *to = destination(HEAP, SPAN_2D);
    void *from = source(DEVICE, SPAN_2D);
    CUDA_MEMCPY2D copy = {DOWNLOAD(to, from), PLANE};
    TRY(cuMemcpy2D(&copy)); // @here
}

SCENARIO(cuMemcpy2D_unified) {
    void *to = destination(HEAP, SPAN_2D);
    void *from = source(DEVICE, SPAN_2D);
    CUDA_MEMCPY2D copy = {BY_ADDRESS(to, from, CU_MEMORYTYPE_UNIFIED), PLANE};
    TRY(cuMemcpy2D(&copy)); // @here
}

SCENARIO(cuMemcpy2DUnaligned) {
    void *to = destination(HEAP, SPAN_2D);
    void *from = source(DEVICE, SPAN_2D);
    CUDA_MEMCPY2D copy = {DOWNLOAD(to, from), PLANE};
    TRY(cuMemcpy2DUnaligned(&copy)); // @here
}

SCENARIO(cuMemcpy2DAsync) {
    void *to = destination(PINNED, SPAN_2D);
    void *from = source(DEVICE, SPAN_2D);
    CUDA_MEMCPY2D copy = {DOWNLOAD(to, from), PLANE};
    TRY(cuMemcpy2DAsync(&copy, stream)); // @here
}

SCENARIO(cuMemcpy3D) {
    void *to = destination(HEAP, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    CUDA_MEMCPY3D copy = {DOWNLOAD(to, from), VOLUME};
    TRY(cuMemcpy3D(&copy)); // @here
}

SCENARIO(cuMemcpy3D_offset) {
    void *to = destination(HEAP, SPAN_3D);
    void *from = source(DEVICE, HEIGHT * PITCH + 8 + SPAN_3D);
    CUDA_MEMCPY3D copy = {DOWNLOAD(to, from), VOLUME};
    copy.srcXInBytes = 8;
    copy.srcZ = 1;
    TRY(cuMemcpy3D(&copy)); // @here
}

SCENARIO(cuMemcpy3D_from_array) {
    void *to = destination(HEAP, SPAN_3D);
    CUarray from = filled_array(WIDTH, HEIGHT, DEPTH);
    CUDA_MEMCPY3D copy = {DOWNLOAD(to, NULL), VOLUME};
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = from;
    TRY(cuMemcpy3D(&copy)); // @here
}

SCENARIO(cuMemcpy3DAsync) {
    void *to = destination(PINNED, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    CUDA_MEMCPY3D copy = {DOWNLOAD(to, from), VOLUME};
    TRY(cuMemcpy3DAsync(&copy, stream)); // @here
}

SCENARIO(cuMemcpyPeer) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyPeer(to, context, from, context, BYTES)); // @here
}

SCENARIO(cuMemcpyPeerAsync) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(DEVICE, BYTES);
    TRY(cuMemcpyPeerAsync(to, context, from, context, BYTES, stream)); // @here
}

SCENARIO(cuMemcpy3DPeer) {
    void *to = destination(DEVICE, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    CUDA_MEMCPY3D_PEER copy = {BY_ADDRESS(to, from, CU_MEMORYTYPE_DEVICE), VOLUME};
    copy.srcContext = copy.dstContext = context;
    TRY(cuMemcpy3DPeer(&copy)); // @here
}

SCENARIO(cuMemcpy3DPeerAsync) {
    void *to = destination(DEVICE, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    CUDA_MEMCPY3D_PEER copy = {BY_ADDRESS(to, from, CU_MEMORYTYPE_DEVICE), VOLUME};
    copy.srcContext = copy.dstContext = context;
    TRY(cuMemcpy3DPeerAsync(&copy, stream)); // @here
}

SCENARIO(cuMemcpyBatchAsync) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    CUdeviceptr from = (CUdeviceptr)source(PINNED, BYTES);
    CUdeviceptr tos[] = {to, to + WIDTH}, froms[] = {from, from + WIDTH};
    size_t sizes[] = {WIDTH, BYTES - WIDTH}, first = 0;
    CUmemcpyAttributes how = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    TRY(cuMemcpyBatchAsync(tos, froms, sizes, 2, &how, &first, 1, stream)); // @here
}

SCENARIO(cuMemcpy3DBatchAsync_packed) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, WIDTH * HEIGHT * DEPTH);
    CUdeviceptr from = (CUdeviceptr)source(PINNED, SPAN_3D);
    CUDA_MEMCPY3D_BATCH_OP copy = {
        .src = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {from, PITCH, HEIGHT}},
        .dst = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {to}},
        .extent = {WIDTH, HEIGHT, DEPTH},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
    };
    TRY(cuMemcpy3DBatchAsync(1, &copy, 0, stream)); // @here
}

SCENARIO(cuMemsetD8) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD8(to, FILL, BYTES)); // @here
}

SCENARIO(cuMemsetD2D8) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D8(to, PITCH, FILL, WIDTH, HEIGHT)); // @here
}

SCENARIO(cuMemsetD8Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD8Async(to, FILL, BYTES, stream)); // @here
}

SCENARIO(cuMemsetD2D8Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D8Async(to, PITCH, FILL, WIDTH, HEIGHT, stream)); // @here
}

SCENARIO(cuMemsetD16) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD16(to, FILL * 0x0101, BYTES / 2)); // @here
}

SCENARIO(cuMemsetD2D16) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D16(to, PITCH, FILL * 0x0101, WIDTH / 2, HEIGHT)); // @here
}

SCENARIO(cuMemsetD16Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD16Async(to, FILL * 0x0101, BYTES / 2, stream)); // @here
}

SCENARIO(cuMemsetD2D16Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D16Async(to, PITCH, FILL * 0x0101, WIDTH / 2, HEIGHT, stream)); // @here
}

SCENARIO(cuMemsetD32) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD32(to, FILL * 0x01010101, BYTES / 4)); // @here
}

SCENARIO(cuMemsetD2D32) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D32(to, PITCH, FILL * 0x01010101, WIDTH / 4, HEIGHT)); // @here
}

SCENARIO(cuMemsetD32Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, BYTES);
    TRY(cuMemsetD32Async(to, FILL * 0x01010101, BYTES / 4, stream)); // @here
}

SCENARIO(cuMemsetD2D32Async) {
    CUdeviceptr to = (CUdeviceptr)destination(DEVICE, SPAN_2D);
    TRY(cuMemsetD2D32Async(to, PITCH, FILL * 0x01010101, WIDTH / 4, HEIGHT, stream)); // @here
}
