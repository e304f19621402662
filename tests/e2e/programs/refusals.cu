// Calls that the driver refuses harmlessly, and checks that cannot be made.
#include "common.h"
#include "stand_ins.h"

#include <sys/mman.h>
#include <unistd.h>

__global__ void touch(char *bytes) {
    bytes[0] = 1;
}

SCENARIO(autotuner) {
    for (size_t threads = pick(2048, 1024);; threads /= 2) {
        touch<<<1, threads>>>((char *)device_scratch()); // @here
        if (cudaGetLastError() == cudaSuccess)
            break;
    }
    OK(cudaDeviceSynchronize());
}

SCENARIO(negative_size) {
    void *block = nullptr;
    TRY(cudaMalloc(&block, pick(-64, 64))); // @here
    OK(cudaFree(block));
}

SCENARIO(too_much_memory) {
    void *block = nullptr;
    TRY(cudaMalloc(&block, pick(1ULL << 50, 64))); // @here
    OK(cudaFree(block));
}

SCENARIO(negative_size_used) {
    void *block = nullptr;
    TRY(cudaMalloc(&block, pick(-64, 64))); // @here
    TRY(cudaMemset(block, 0, 64));          // @also
}

static void fault_with(int error) {
    if (!fixed)
        next_kernel_faults(error);
    touch<<<1, 1>>>((char *)device_scratch());
    TRY(cudaDeviceSynchronize());
}

SCENARIO(external_device_error) {
    fault_with(911);
}

SCENARIO(unknown_error) {
    fault_with(999);
}

SCENARIO(guards_unread) {
    static char *block;
    OK(cudaMallocHost(&block, 4 * PAGE + 100));
    if (!fixed)
        OK(mprotect(block + 4 * PAGE, PAGE, PROT_NONE));
}

SCENARIO(freed_blocks_not_held) {
    void *block;
    cudaStream_t stream;
    cudaGraph_t graph;
    OK(cudaMallocHost(&block, BYTES));
    OK(cudaStreamCreate(&stream));
    if (fixed)
        OK(cudaFreeHost(block));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    if (!fixed)
        OK(cudaFreeHost(block));
    OK(cudaStreamEndCapture(stream, &graph));
}

SCENARIO(copies_behind_gates) {
    void *source, *device = device_scratch();
    OK(cudaMallocHost(&source, BYTES));
    if (!fixed)
        OK(cudaLaunchHostFunc(
            0, [](void *) { usleep(100000); }, nullptr));
    OK(cudaMemcpyAsync(device, source, BYTES, UP, 0));
    OK(cudaDeviceSynchronize());
}
