// A race as a solver has it: each kernel takes a fifth of a millisecond.
#include "common.h"

#include <cstring>

constexpr int STEPS = 300;

__global__ void relax(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static void run_steps(int first_bad_step, void (*before_step)(int step)) {
    char *boundary;
    cudaStream_t stream;
    OK(cudaMallocHost(&boundary, BYTES));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int step = 0; step < STEPS * 10; step++) {
        before_step(step);
        relax<<<1, 1, 0, stream>>>(400000);
        OK(cudaMemcpyAsync(device_scratch(), boundary, BYTES, UP, stream));
        if (fixed || step < first_bad_step)
            OK(cudaStreamSynchronize(stream));
        memset(boundary, step + 1, BYTES);
        OK(cudaStreamSynchronize(stream));
    }
}

SCENARIO(from_the_start) {
    run_steps(0, [](int) {});
}

// A growing pool keeps leak scans due, and one of those would outlast the kernel.
SCENARIO(beside_leak_scans) {
    run_steps(STEPS, [](int step) {
        static void *pool[STEPS * 10];
        OK(cudaMalloc(&pool[step], BYTES));
    });
}
