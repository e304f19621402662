/* Helpers that jump to cudaMemcpy when optimised. An argument picks the one with two jumps. */
#include <cuda_runtime_api.h>

void *device;
char target[16];

__attribute__((noinline)) cudaError_t fetch(void *to, size_t bytes) {
    return cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost);
}

__attribute__((noinline)) cudaError_t fetch_or_clear(void *to, size_t bytes) {
    if (!to)
        return cudaMemset(device, 0, bytes);
    return cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost);
}

int main(int count, char **arguments) {
    (void)arguments;
    if (cudaMalloc(&device, 64) != cudaSuccess)
        return 1;
    size_t bytes = sizeof target + count;
    void *volatile to = target;
    if (count == 1)
        return fetch(to, bytes) != cudaSuccess;
    return fetch_or_clear(to, bytes) != cudaSuccess;
}
