// NCCL's buffers, and its work in streams.
#include "busy.h"
#include "common.h"

extern "C" {
int ncclGroupStart();
int ncclGroupEnd();
int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
                  void *communicator, cudaStream_t stream);
int ncclAllGather(const void *from, void *to, size_t count, int type, void *communicator,
                  cudaStream_t stream);
int ncclReduce(const void *from, void *to, size_t count, int type, int operation, int root,
               void *communicator, cudaStream_t stream);
}

enum {
    FLOAT = 7,
    DOUBLE = 8,
    SUM = 0,
    COUNT = BYTES / sizeof(float)
};

static char *input, *output, *pinned;
static cudaStream_t first, second;
static cudaEvent_t event;
static void *const world = &event;

void before_scenario() {
    OK(cudaMalloc(&input, BYTES) || cudaMalloc(&output, BYTES) || cudaMallocHost(&pinned, BYTES));
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    busy<<<1, 1>>>(0); // loading a kernel may wait for the device
    OK(ncclAllReduce(input, output, 0, FLOAT, SUM, world, first));
    OK(cudaDeviceSynchronize());
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    OK(cudaFree(input) || cudaFree(output) || cudaFreeHost(pinned));
    OK(cudaStreamDestroy(first) || cudaStreamDestroy(second) || cudaEventDestroy(event));
}

static void order_if_fixed() {
    OK(cudaEventRecord(event, first));
    if (fixed)
        OK(cudaStreamWaitEvent(second, event));
}

SCENARIO(long_by_type) {
    ncclAllReduce(input, output, COUNT, fixed ? FLOAT : DOUBLE, SUM, world, first); // @here
}

SCENARIO(long_by_ranks) {
    ncclAllGather(input, output, pick(COUNT, COUNT / 2), FLOAT, world, first); // @here
}

SCENARIO(long_only_at_root) {
    ncclReduce(input, output + 8, COUNT, FLOAT, SUM, pick(0, 1), world, first); // @here
}

SCENARIO(race_download_of_result) {
    OK(ncclAllReduce(input, output, COUNT, FLOAT, SUM, world, first)); // @also
    order_if_fixed();
    cudaMemcpyAsync(pinned, output, BYTES, DOWN, second); // @here
}

// What counts is the order at the group's end.
SCENARIO(race_group_before_upload) {
    busy<<<1, 1, 0, first>>>(pick(600000000, 20000000));
    OK(cudaMemcpyAsync(input, pinned, BYTES, UP, first)); // @also
    OK(ncclGroupStart());
    ncclAllReduce(input, output, COUNT, FLOAT, SUM, world, second); // @here
    order_if_fixed();
    OK(ncclGroupEnd());
}

SCENARIO(clean_collectives_in_two_streams) {
    OK(ncclAllReduce(input, output, COUNT, FLOAT, SUM, world, first));
    OK(ncclAllReduce(output, input, COUNT, FLOAT, SUM, world, second));
}
