// Device blocks that are known only by a disguised pointer, and are given to kernels.
#include "common.h"

#include <cstdint>

constexpr int STEPS = 100;
static volatile uintptr_t disguised[STEPS];

__global__ void touch(char *block) {
    *block = 1;
}

static void fill_pool() {
    for (volatile uintptr_t &entry : disguised) {
        char *block;
        OK(cudaMalloc(&block, BYTES));
        touch<<<1, 1>>>(block);
        OK(cudaDeviceSynchronize());
        entry = ~(uintptr_t)block;
    }
}

SCENARIO(given_only_when_new) {
    fill_pool();
}

SCENARIO(given_to_kernels) {
    fill_pool();
    for (uintptr_t entry : disguised)
        touch<<<1, 1>>>((char *)~entry);
    OK(cudaDeviceSynchronize());
}
