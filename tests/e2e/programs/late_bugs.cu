// Bugs that begin after thousands of clean steps. Each faulty step prints its number first.
#include "common.h"
#include "stand_ins.h"

#include <cstdio>
#include <cstring>

constexpr int CLEAN_STEPS = 5000;
constexpr int STEPS = CLEAN_STEPS + 200;

__global__ void paint(char *bytes, size_t count, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        bytes[i] = 7;
}

static cudaStream_t stream;
static char *device, *pinned;

void before_scenario() {
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    memset(pinned, 0, BYTES);
}

void after_scenario() {
    OK(cudaFreeHost(pinned));
    OK(cudaFree(device));
    OK(cudaStreamDestroy(stream));
}

static bool is_faulty(int step) {
    if (fixed || step < CLEAN_STEPS)
        return false;
    printf("faulty step %d\n", step - CLEAN_STEPS + 1);
    return true;
}

static void paint_block(char *block, size_t count) {
    next_kernel_writes(block, 7, count);
    paint<<<1, 64, 0, stream>>>(block, count, 0);
    OK(cudaStreamSynchronize(stream));
}

SCENARIO(race) {
    for (int step = 0; step < STEPS; step++) {
        bool races = is_faulty(step);
        paint<<<1, 64, 0, stream>>>(device, 0, races ? 100000000 : 0);
        OK(cudaMemcpyAsync(device, pinned, BYTES, UP, stream));
        if (races)
            memset(pinned, step, BYTES);
        OK(cudaStreamSynchronize(stream));
        memset(pinned, step, BYTES);
    }
}

SCENARIO(kernel_past_device_block) {
    for (int step = 0; step < STEPS; step++) {
        paint_block(device, BYTES + is_faulty(step));
        OK(cudaMemcpy(pinned, device, BYTES, DOWN));
    }
}

SCENARIO(kernel_past_scratch_block) {
    for (int step = 0; step < STEPS; step++) {
        char *scratch = nullptr;
        OK(cudaMalloc(&scratch, BYTES));
        paint_block(scratch, BYTES + is_faulty(step));
        OK(cudaFree(scratch));
    }
}

SCENARIO(store_to_freed_scratch_block) {
    for (int step = 0; step < STEPS; step++) {
        char *scratch = nullptr;
        OK(cudaMallocHost(&scratch, BYTES));
        OK(cudaFreeHost(scratch));
        if (is_faulty(step))
            memset(scratch, 7, pick(8, 0));
    }
}

SCENARIO(kernel_past_pinned_block) {
    for (int step = 0; step < STEPS; step++)
        paint_block(pinned, BYTES + is_faulty(step));
}

static void store_past(char *block) {
    for (int step = 0; step < STEPS; step++) {
        memset(block, 7, BYTES + is_faulty(step));
        OK(cudaMemcpyAsync(device, block, BYTES, UP, stream));
        paint_block(device, BYTES);
    }
}

SCENARIO(store_past_pinned_block) {
    store_past(pinned);
}

SCENARIO(store_past_heap_block) {
    char *block = (char *)malloc(BYTES);
    store_past(block);
    free(block);
}
