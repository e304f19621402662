// Kernels that write past stream-ordered blocks. A name that starts with "correct_" is silent.
#include "common.h"
#include "stand_ins.h"

#include <atomic>
#include <cstring>
#include <cuda.h>
#include <unistd.h>

static cudaStream_t first, second;
static cudaEvent_t event;

__global__ void fill(char *block, size_t bytes) {
    memset(block, 1, bytes);
}

static size_t reach(char *block) {
    next_kernel_writes(block, 1, pick(BYTES + 8, BYTES));
    return pick(BYTES + 8, BYTES);
}

static cudaMemPool_t new_pool(cudaMemLocationType location, cudaMemAllocationHandleType handles) {
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = location;
    properties.handleTypes = handles;
    OK(cudaMemPoolCreate(&pool, &properties));
    return pool;
}

void before_scenario() {
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
    OK(cudaEventDestroy(event));
}

SCENARIO(freed_before_any_wait) {
    char *block;
    OK(cudaMallocAsync(&block, BYTES, first));     // @allocated
    fill<<<1, 1, 0, first>>>(block, reach(block)); // @here
    OK(cudaFreeAsync(block, first));
}

SCENARIO(from_a_pool_and_freed_in_another_stream) {
    char *block;
    cudaMemPool_t pool = new_pool(cudaMemLocationTypeDevice, cudaMemHandleTypeNone);
    OK(cudaMallocFromPoolAsync(&block, BYTES, pool, first)); // @allocated
    fill<<<1, 1, 0, first>>>(block, reach(block));           // @here
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event));
    OK(cudaFreeAsync(block, second));
    OK(cudaStreamSynchronize(second));
    OK(cudaMemPoolDestroy(pool));
}

SCENARIO(freed_by_a_plain_call) {
    char *block;
    OK(cudaMallocAsync(&block, BYTES, first));     // @allocated
    fill<<<1, 1, 0, first>>>(block, reach(block)); // @here
    OK(cudaStreamSynchronize(first));
    OK(cudaFree(block));
}

// Each block takes over the bytes of the last one's guard.
SCENARIO(correct_reuse_shows_the_programs_size) {
    for (size_t bytes = BYTES; bytes < BYTES + 600; bytes++) {
        char *block;
        size_t shown = 0;
        OK(cudaMallocAsync(&block, bytes, first));
        OK(cuPointerGetAttribute(&shown, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (CUdeviceptr)block));
        REQUIRE(shown == bytes);
        next_kernel_writes(block, 1, bytes);
        fill<<<1, 1, 0, first>>>(block, bytes);
        OK(cudaFreeAsync(block, first));
    }
}

SCENARIO(correct_exportable_pool_is_not_padded) {
    char *block;
    cudaMemPool_t pool = new_pool(cudaMemLocationTypeDevice, cudaMemHandleTypePosixFileDescriptor);
    OK(cudaMallocFromPoolAsync(&block, BYTES, pool, first));
    size_t shown = 0;
    cuPointerGetAttribute(&shown, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (CUdeviceptr)block + BYTES);
    REQUIRE(shown != BYTES);
    OK(cudaFreeAsync(block, first));
    OK(cudaStreamSynchronize(first));
    OK(cudaMemPoolDestroy(pool));
}

SCENARIO(correct_plain_free_waits_for_no_other_stream) {
    static std::atomic<bool> is_freed, was_in_time;
    char *block;
    OK(cudaMallocAsync(&block, BYTES, first));
    OK(cudaLaunchHostFunc(
        second,
        [](void *) {
            for (int i = 0; i < 5000 && !is_freed; i++)
                usleep(1000);
            was_in_time = is_freed.load();
        },
        nullptr));
    OK(cudaFree(block));
    is_freed = true;
    OK(cudaStreamSynchronize(second));
    REQUIRE(was_in_time);
}

#if CUDART_VERSION >= 12020
SCENARIO(correct_limited_pool_is_not_padded) {
    char *block;
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.maxSize = 64 << 20;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMallocFromPoolAsync(&block, BYTES, pool, first));
    size_t shown = 0;
    cuPointerGetAttribute(&shown, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (CUdeviceptr)block + BYTES);
    REQUIRE(shown != BYTES);
    OK(cudaFreeAsync(block, first));
    OK(cudaStreamSynchronize(first));
    OK(cudaMemPoolDestroy(pool));
}
#endif

#if CUDART_VERSION >= 13000
SCENARIO(correct_batch_has_read_its_source) {
    void *pinned, *to = device_scratch();
    size_t bytes = BYTES, start = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    OK(cudaMallocHost(&pinned, BYTES));
    memset(pinned, 1, BYTES);
    OK(cudaMemcpyBatchAsync(&to, &pinned, &bytes, 1, &attributes, &start, 1, first));
    memset(pinned, 2, BYTES);
    OK(cudaMemcpyAsync(pinned, (char *)to + PAGE, BYTES, DOWN, second));
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(pinned));
}
#endif
