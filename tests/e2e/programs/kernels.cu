// Scenarios that need nvcc: launches and device symbols.
#include "common.h"

#include <dlfcn.h>

__device__ char table[BYTES];

namespace physics {
template <typename T> __global__ void scatter(T *cells) {
    cells[threadIdx.x] = 1;
}
} // namespace physics

// Kernels do not run on the simulator, so it has to be told which one would fault.
static void announce_fault() {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (auto announce = (void (*)(int))dlsym(driver, "cuguard_simulator_next_kernel_faults"))
        announce(cudaErrorIllegalAddress);
}

SCENARIO(fault_seen_at_copy) {
    int *cells = (int *)device_scratch();
    void *host = malloc(BYTES);
    physics::scatter<<<1, 32>>>(cells); // @completed
    OK(cudaDeviceSynchronize());
    if (!fixed)
        announce_fault();
    physics::scatter<<<1, 32>>>(cells + pick(1ULL << 40, 0)); // @launch
    TRY(cudaMemcpy(host, cells, BYTES, DOWN));                // @copy
    free(host);
}

SCENARIO(to_symbol) {
    void *host = calloc(1, pick(BYTES - 24, BYTES)); // @allocated
    TRY(cudaMemcpyToSymbol(table, host, BYTES));     // @here
    free(host);
}

SCENARIO(from_symbol) {
    void *host = malloc(pick(BYTES - 24, BYTES));  // @allocated
    TRY(cudaMemcpyFromSymbol(host, table, BYTES)); // @here
    free(host);
}

SCENARIO(from_symbol_async) {
    void *host = NULL;
    OK(cudaMallocHost(&host, pick(BYTES - 24, BYTES))); // @allocated
    TRY(cudaMemcpyFromSymbolAsync(host, table, BYTES)); // @here
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(host));
}
