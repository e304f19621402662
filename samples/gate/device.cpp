#include "device.h"

#include <cstdio>
#include <cuda_runtime_api.h>

static void check(cudaError_t error) {
    if (error != cudaSuccess)
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
}

float *device_alloc(size_t count) {
    void *device = nullptr;
    check(cudaMalloc(&device, count * sizeof(float)));
    return static_cast<float *>(device);
}

void device_free(float *device) {
    check(cudaFree(device));
}

float *pinned_alloc(size_t count) {
    void *pinned = nullptr;
    check(cudaMallocHost(&pinned, count * sizeof(float)));
    return static_cast<float *>(pinned);
}

void pinned_free(float *pinned) {
    check(cudaFreeHost(pinned));
}

void upload(float *device, const float *host, size_t count) {
    check(cudaMemcpy(device, host, count * sizeof(float), cudaMemcpyHostToDevice));
}

void download(float *host, const float *device, size_t count) {
    check(cudaMemcpy(host, device, count * sizeof(float), cudaMemcpyDeviceToHost));
}

void clear(float *device, size_t count) {
    check(cudaMemset(device, 0, count * sizeof(float)));
}
