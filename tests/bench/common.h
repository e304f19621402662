// What the timing programs share, so that their rows of the same name do the same work.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>

#define CHECK(call) check(call, #call)

constexpr size_t SMALL = 64, PARTIAL_BYTES = 32 << 10;

// The runtime and the driver give their common errors the same numbers.
static void check(int error, const char *call) {
    if (!error)
        return;
    fprintf(stderr, "%s: %s (%d)\n", call, cudaGetErrorString(cudaError_t(error)), error);
    exit(EXIT_FAILURE);
}

// Nanoseconds a step.
template <class Batch> double run_for(double duration, int steps_a_batch, Batch batch) {
    using clock = std::chrono::steady_clock;
    const auto start = clock::now();
    for (double steps = steps_a_batch;; steps += steps_a_batch) {
        batch();
        double elapsed = std::chrono::duration<double>(clock::now() - start).count();
        if (elapsed >= duration)
            return elapsed * 1e9 / steps;
    }
}

static __global__ void nothing() {}

static __global__ void scale(double *values, double factor) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
