/* Programs that lean on the fine print of the driver's header. */
#define CUDA_ENABLE_DEPRECATED
#include "common.h"
#include "new_context.h"

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char host[2 * BYTES];

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* Shows that the quarantine works, which it does not while a capture is believed to last. */
static void store_into_freed_block(void) {
    volatile char *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES));
    if (!fixed)
        OK(cudaFreeHost((void *)block));
    block[0] = 1;
}

SCENARIO(capture_ended_by_reset) {
    OK(cudaStreamBeginCapture(new_stream(), cudaStreamCaptureModeRelaxed));
    OK(cudaDeviceReset());
    store_into_freed_block();
}

SCENARIO(capture_ended_with_its_stream) {
    cudaStream_t stream = new_stream();
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(cudaStreamDestroy(stream));
    store_into_freed_block();
}

SCENARIO(pool_block_outlives_reset) {
    void *block = NULL;
    OK(cudaMallocAsync(&block, BYTES, 0));
    OK(cudaDeviceSynchronize());
    OK(cudaDeviceReset());
    TRY(cudaMemcpy(host, block, pick(BYTES + 1, BYTES), DOWN)); // @here
    OK(cudaFree(block));
}

SCENARIO(detach_that_is_not_the_last) {
    CUdeviceptr block = 0;
    OK(cuInit(0));
    CUcontext context = new_context();
    void *pinned = NULL;
    OK(cuMemAllocHost(&pinned, BYTES));
    OK(cuMemAlloc(&block, BYTES));
    OK(cuCtxAttach(&context, 0));
    OK(cuCtxDetach(context));
    TRY(cuMemcpyDtoH(host, block, pick(BYTES + 1, BYTES))); // @here
    OK(cuMemFreeHost(pinned));
    OK(cuCtxDetach(context));
}

SCENARIO(registered_range_unmapped) {
    void *range = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(cudaHostRegister(range, PAGE, 0)); // @also
    if (fixed)
        OK(cudaHostUnregister(range));
    OK(munmap(range, PAGE)); // @here
}

static const CUmemLocation on_host = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
static const CUmemAccessDesc for_device = {{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                           CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

SCENARIO(host_pool) {
    void *device = device_scratch();
    CUmemoryPool pool = NULL;
    CUdeviceptr block = 0;
    OK(cuMemPoolCreate(
        &pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = on_host}));
    OK(cuMemPoolSetAccess(pool, &for_device, 1));
    OK(cuMemAllocFromPoolAsync(&block, BYTES, pool, NULL));
    TRY(cuMemcpyHtoD((CUdeviceptr)device, (void *)block, pick(BYTES + 1, BYTES))); // @here
    OK(cuMemFreeAsync(block, NULL));
}

SCENARIO(host_mapping) {
    const size_t bytes = 2 << 20;
    void *device = device_scratch();
    const CUmemAccessDesc access[] = {for_device, {on_host, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUmemGenericAllocationHandle memory = 0;
    CUdeviceptr start = 0;
    OK(cuMemCreate(
        &memory, bytes,
        &(CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = on_host}, 0));
    OK(cuMemAddressReserve(&start, 2 * bytes, 0, 0, 0));
    OK(cuMemMap(start, bytes, 0, memory, 0));
    OK(cuMemSetAccess(start, bytes, access, 2));
    TRY(cuMemcpyHtoD((CUdeviceptr)device, (void *)start, pick(bytes + 1, bytes))); // @here
}

SCENARIO(graph_allocates_where_a_block_was) {
    void *old = NULL;
    OK(cudaMalloc(&old, BYTES));
    OK(cudaFree(old));
    CUDA_MEM_ALLOC_NODE_PARAMS block = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = for_device.location},
        .bytesize = BYTES + 256};
    CUgraph graph = NULL;
    CUgraphNode node = NULL;
    CUgraphExec exec = NULL;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddMemAllocNode(&node, graph, NULL, 0, &block));
    OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    OK(cuGraphLaunch(exec, NULL));
    OK(cuMemsetD8(block.dptr, 0, BYTES));
    OK(cuMemFree(block.dptr));
}

SCENARIO(io_memory_is_never_read) {
    void *range = aligned_alloc(PAGE, PAGE);
    OK(cudaHostRegister(range, PAGE, fixed ? cudaHostRegisterIoMemory : 0));
    OK(cudaMemcpyAsync(device_scratch(), range, PAGE, UP, new_stream()));
    OK(cudaHostUnregister(range));
    free(range);
}

static atomic_bool is_done;

static void *allocate_and_free(void *unused) {
    for (void *block = NULL; !is_done; OK(cudaFreeHost(block)))
        OK(cudaMallocHost(&block, BYTES));
    return unused;
}

SCENARIO(frees_beside_captures) {
    void *device = device_scratch();
    cudaStream_t stream = new_stream();
    pthread_t other;
    OK(pthread_create(&other, NULL, allocate_and_free, NULL));
    for (int i = 0; i < 5000; i++) {
        cudaGraph_t graph = NULL;
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        OK(cudaMemsetAsync(device, 0, 1, stream));
        usleep(20);
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphDestroy(graph));
        usleep(10);
    }
    is_done = true;
    OK(pthread_join(other, NULL));
}

static void *queue_upload(void *source) {
    OK(cudaMemcpyAsync(device_scratch(), source, BYTES, UP, cudaStreamPerThread));
    return NULL;
}

static void *wait_and_refill(void *source) {
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    memset(source, 2, BYTES);
    OK(cudaDeviceSynchronize());
    return NULL;
}

SCENARIO(later_thread_has_its_own_stream) {
    void *source = NULL;
    pthread_t thread;
    OK(cudaMallocHost(&source, BYTES));
    device_scratch();
    OK(pthread_create(&thread, NULL, queue_upload, source));
    OK(pthread_join(thread, NULL));
    if (fixed)
        OK(cudaDeviceSynchronize());
    usleep(10000);
    OK(pthread_create(&thread, NULL, wait_and_refill, source));
    OK(pthread_join(thread, NULL));
}

/* A release with references left must not be taken for the last. */
SCENARIO(references_outlive_reset) {
    CUcontext context = NULL;
    OK(cuInit(0));
    for (int i = 0; i < 2; i++)
        OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuDevicePrimaryCtxReset(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    volatile char *block = NULL;
    OK(cuMemAllocHost((void **)&block, BYTES));
    if (!fixed)
        OK(cuMemFreeHost((void *)block));
    OK(cuDevicePrimaryCtxRelease(0));
    block[0] = 1;
}
