/* A library that Python loads, with a 100-byte host buffer. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

int download(int bytes);

int download(int bytes) {
    void *device = NULL;
    void *host = malloc(100);
    int failures = cudaMalloc(&device, 1000) != cudaSuccess;
    failures += cudaMemcpy(host, device, (size_t)bytes, cudaMemcpyDeviceToHost) != cudaSuccess;
    failures += cudaFree(device) != cudaSuccess;
    free(host);
    return failures;
}
