// Host buffers that are touched or released while a copy of them is queued.
#include "busy.h"
#include "common.h"

#include <cstring>
#include <thread>

constexpr size_t LENGTH = 4 * PAGE;

// Keeps later work of the stream pending: for about a second, or briefly in the twin.
static void occupy(cudaStream_t stream) {
    busy<<<1, 1, 0, stream>>>(pick(2000000000, 20000000));
}

static cudaStream_t first, second;
static cudaEvent_t event, other_event;
static char *device, *pinned;

void before_scenario() {
    device = (char *)device_scratch();
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    OK(cudaEventCreate(&other_event));
    OK(cudaMallocHost(&pinned, LENGTH));
    memset(pinned, 1, LENGTH);
    busy<<<1, 1>>>(0); // loading a kernel may wait for the device
    OK(cudaDeviceSynchronize());
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(pinned));
    OK(cudaEventDestroy(event));
    OK(cudaEventDestroy(other_event));
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
}

SCENARIO(source_refilled) {
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    if (fixed)
        OK(cudaStreamSynchronize(first));
    memset(pinned, 2, LENGTH);
    OK(cudaMemcpyAsync(device + LENGTH, pinned, LENGTH, UP, first));
}

// As nvcc wraps a lambda that captures nothing, of which PyTorch has many.
struct EmptyLambda {
    void *host_copy;
};

__global__ void apply(EmptyLambda) {}

SCENARIO(source_refilled_behind_lambda) {
    const EmptyLambda lambda = {malloc(1)};
    apply<<<1, 1, 0, first>>>(lambda);
    free(lambda.host_copy);
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    if (fixed)
        OK(cudaStreamSynchronize(first));
    memset(pinned, 2, LENGTH);
}

SCENARIO(one_byte_changed) {
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    while (fixed && cudaStreamQuery(first) == cudaErrorNotReady) {
    }
    pinned[LENGTH / 2 + 3] = 2; // @access
}

SCENARIO(wrong_event) {
    OK(cudaEventRecord(other_event, second));
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    OK(cudaEventRecord(event, first));
    OK(cudaEventSynchronize(fixed ? event : other_event)); // @wait
    memset(pinned, 2, LENGTH);
}

SCENARIO(event_recorded_too_early) {
    OK(cudaEventRecord(event, first));
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    if (fixed)
        OK(cudaEventRecord(event, first));
    OK(cudaEventSynchronize(event)); // @wait
    memset(pinned, 2, LENGTH);
}

SCENARIO(streams_not_joined) {
    occupy(first);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, first)); // @copy
    OK(cudaEventRecord(event, first));
    if (fixed)
        OK(cudaStreamWaitEvent(second, event));
    OK(cudaStreamSynchronize(second)); // @wait
    memset(pinned, 2, LENGTH);
}

SCENARIO(registered_refilled) {
    char *host = (char *)aligned_alloc(PAGE, LENGTH);
    memset(host, 1, LENGTH);
    OK(cudaHostRegister(host, LENGTH, 0));
    occupy(first);
    OK(cudaMemcpyAsync(device, host, LENGTH, UP, first)); // @copy
    if (fixed)
        OK(cudaStreamSynchronize(first));
    memset(host, 2, LENGTH);
    OK(cudaStreamSynchronize(first));
    OK(cudaHostUnregister(host));
    free(host);
}

// The legacy stream covers the per-thread one, and no non-blocking stream.
SCENARIO(legacy_wait) {
    cudaStream_t stream = fixed ? cudaStreamPerThread : first;
    occupy(stream);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream)); // @copy
    OK(cudaStreamSynchronize(cudaStreamLegacy));             // @wait
    memset(pinned, 2, LENGTH);
}

SCENARIO(legacy_copy) {
    occupy(cudaStreamLegacy);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, cudaStreamLegacy)); // @copy
    cudaStream_t stream = fixed ? cudaStreamPerThread : first;
    OK(cudaEventRecord(event, stream));
    OK(cudaEventSynchronize(event)); // @wait
    memset(pinned, 2, LENGTH);
}

SCENARIO(per_thread_wait_elsewhere) {
    occupy(cudaStreamPerThread);
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, cudaStreamPerThread)); // @copy
    std::thread([] {
        OK(cudaStreamSynchronize(fixed ? cudaStreamLegacy : cudaStreamPerThread));
    }).join();
    memset(pinned, 2, LENGTH);
}

SCENARIO(destination_read) {
    occupy(first);
    OK(cudaMemcpyAsync(pinned, device + SCRATCH_BYTES / 2, LENGTH, DOWN, first)); // @copy
    if (fixed)
        OK(cudaStreamSynchronize(first));
    char seen = ((volatile char *)pinned)[LENGTH / 2]; // @access
    REQUIRE(!fixed || seen == 0);
}

#if CUDART_VERSION >= 13000
// A batch may read pageable memory after it returns, though driver 580 waits for the stream
// instead.
static inline __attribute__((always_inline)) void upload_as_batch(const void *from) {
    void *to = device;
    size_t length = LENGTH, start = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    OK(cudaMemcpyBatchAsync(&to, &from, &length, 1, &attributes, &start, 1, first));
}

SCENARIO(batch_source_freed) {
    void *host = calloc(1, LENGTH);
    occupy(first);
    upload_as_batch(host); // @copy
    if (fixed)
        OK(cudaStreamSynchronize(first));
    free(host); // @release
}

static __attribute__((noinline)) void upload_local() {
    char local[LENGTH];
    memset(local, 1, LENGTH);
    upload_as_batch(local);
    if (fixed)
        OK(cudaStreamSynchronize(first));
}

SCENARIO(batch_frame_left) {
    occupy(first);
    upload_local(); // @copy
    OK(cudaStreamSynchronize(first));
}
#endif

static __attribute__((noinline)) void *download_to_registered_local() {
    alignas(PAGE) char local[2 * LENGTH];
    char *volatile deep = local; // far below the frames of later calls
    OK(cudaHostRegister(deep, PAGE, cudaHostRegisterDefault));
    occupy(first);
    OK(cudaMemcpyAsync(deep, device, PAGE, DOWN, first));
    if (fixed)
        OK(cudaStreamSynchronize(first));
    return deep;
}

SCENARIO(frame_left) {
    void *gone = download_to_registered_local(); // @copy
    OK(cudaStreamSynchronize(first));            // @wait
    OK(cudaHostUnregister(gone));
}
