#include <cuda_runtime_api.h>
#include <stdlib.h>

void download(void *device, size_t bytes);

void download(void *device, size_t bytes) {
    void *block = malloc(4000);
    cudaMemcpy(block, device, bytes, cudaMemcpyDeviceToHost);
    free(block);
}
