/* The calls of arrays.f90, made from frames that are not Fortran's. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

void download(char *to, const void *device, int skipped, int bytes);
void download_twice(char *to, const void *device, int first_bytes, int second_bytes);
void clear(void *to, int bytes);

void download(char *to, const void *device, int skipped, int bytes) {
    if (cudaMemcpy(to + skipped, device, (size_t)bytes, cudaMemcpyDeviceToHost) != cudaSuccess)
        abort();
}

/* In two streams. The second copy starts after as many bytes as it has. */
void download_twice(char *to, const void *device, int first_bytes, int second_bytes) {
    cudaStream_t first, second;
    cudaDeviceSynchronize();
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaMemcpyAsync(to, device, (size_t)first_bytes, cudaMemcpyDeviceToHost, first);
    cudaMemcpyAsync(to + second_bytes, device, (size_t)second_bytes, cudaMemcpyDeviceToHost,
                    second);
    cudaDeviceSynchronize();
}

void clear(void *to, int bytes) {
    memset(to, 0, (size_t)bytes);
}
