#include "operands.h"

#include <stdlib.h>
#include <string.h>

struct operand {
    enum space space;
    unsigned char *base;
    size_t bytes;
};

CUcontext context;
CUstream stream;
static struct operand written, read;
static CUarray array;

static void *allocate(enum space space, size_t bytes) {
    void *host = NULL;
    CUdeviceptr device = 0;
    switch (space) {
    case HEAP:
        return malloc(bytes);
    case PINNED:
        OK(cuMemAllocHost(&host, bytes));
        return host;
    case MANAGED:
        OK(cuMemAllocManaged(&device, bytes, CU_MEM_ATTACH_GLOBAL));
        break;
    case DEVICE:
        OK(cuMemAlloc(&device, bytes));
        break;
    }
    return (void *)device;
}

static void release(struct operand *operand) {
    if (operand->space == HEAP)
        free(operand->base);
    else if (operand->space == PINNED)
        OK(cuMemFreeHost(operand->base));
    else
        OK(cuMemFree((CUdeviceptr)operand->base));
    *operand = (struct operand){0};
}

static struct operand filled(enum space space, size_t bytes, unsigned char value) {
    struct operand operand = {space, allocate(space, bytes), bytes};
    if (space == DEVICE)
        OK(cuMemsetD8((CUdeviceptr)operand.base, value, bytes));
    else
        memset(operand.base, value, bytes);
    OK(cuCtxSynchronize());
    return operand;
}

static unsigned char byte_at(const struct operand *operand, size_t offset) {
    if (operand->space != DEVICE)
        return operand->base[offset];
    unsigned char value = 0;
    OK(cuMemcpyDtoH(&value, (CUdeviceptr)operand->base + offset, 1));
    return value;
}

void *destination(enum space space, size_t bytes) {
    written = filled(space, is_variant("destination") ? bytes - SHORTFALL : bytes, 0);
    return written.base;
}

void *source(enum space space, size_t bytes) {
    read = filled(space, is_variant("source") ? bytes - SHORTFALL : bytes, FILL);
    return read.base;
}

CUarray filled_array(size_t width, size_t height, size_t depth) {
    static unsigned char contents[BYTES];
    memset(contents, FILL, sizeof contents);
    CUDA_ARRAY3D_DESCRIPTOR shape = {width, height, depth, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0};
    OK(cuArray3DCreate(&array, &shape));
    CUDA_MEMCPY3D fill = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = contents,
        .srcPitch = width,
        .srcHeight = height ? height : 1,
        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
        .dstArray = array,
        .WidthInBytes = width,
        .Height = height ? height : 1,
        .Depth = depth ? depth : 1,
    };
    OK(cuMemcpy3D(&fill));
    OK(cuCtxSynchronize());
    return array;
}

void before_scenario(void) {
    if (context)
        return;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
}

void after_scenario(void) {
    OK(cuCtxSynchronize());
    if (written.base) {
        REQUIRE(byte_at(&written, 0) == pick(0, FILL));
        REQUIRE(byte_at(&written, written.bytes - 1) == pick(0, FILL));
    }
    release(&written);
    release(&read);
    if (array)
        OK(cuArrayDestroy(array));
    array = NULL;
}
