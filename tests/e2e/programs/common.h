/* Short names for the scenarios that use the runtime API. */
#pragma once

#include "scenario.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost

enum {
    BYTES = 4000,
    PAGE = 4096,
    SCRATCH_BYTES = 8 << 20,
};

/* A zeroed device block of SCRATCH_BYTES, for the side of a copy that is not under test. */
static inline void *device_scratch(void) {
    static void *block;
    if (!block) {
        OK(cudaMalloc(&block, SCRATCH_BYTES));
        OK(cudaMemset(block, 0, SCRATCH_BYTES));
        OK(cudaStreamSynchronize(0)); /* other streams would not wait for it */
    }
    return block;
}
