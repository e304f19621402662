/* Pointers that cannot be used as they are: freed, null, in the wrong space, or never set. */
#include "common.h"

#include <sys/mman.h>

static char host_scratch[BYTES];

SCENARIO(freed_heap) {
    void *device = device_scratch();
    void *block = malloc(BYTES);                                      // @allocated
    free(block);                                                      // @also
    TRY(cudaMemcpy(device, fixed ? host_scratch : block, BYTES, UP)); // @here
}

SCENARIO(freed_pinned) {
    void *device = device_scratch(), *block = NULL;
    OK(cudaMallocHost(&block, BYTES));                                  // @allocated
    OK(cudaFreeHost(block));                                            // @also
    TRY(cudaMemcpy(fixed ? host_scratch : block, device, BYTES, DOWN)); // @here
}

SCENARIO(freed_managed) {
    void *device = device_scratch(), *block = NULL;
    OK(cudaMallocManaged(&block, BYTES, cudaMemAttachGlobal)); // @allocated
    OK(cudaFree(block));                                       // @also
    TRY(cudaMemset(fixed ? device : block, 0, BYTES));         // @here
}

SCENARIO(freed_device) {
    void *device = device_scratch(), *block = NULL;
    OK(cudaMalloc(&block, BYTES));                                      // @allocated
    OK(cudaFree(block));                                                // @also
    TRY(cudaMemcpy(host_scratch, fixed ? device : block, BYTES, DOWN)); // @here
}

SCENARIO(null_host) {
    TRY(cudaMemcpy(fixed ? host_scratch : NULL, device_scratch(), BYTES, DOWN)); // @here
}

SCENARIO(null_device) {
    TRY(cudaMemcpy(fixed ? device_scratch() : NULL, host_scratch, BYTES, UP)); // @here
}

SCENARIO(swapped_direction) {
    void *host = calloc(1, BYTES);
    TRY(cudaMemcpy(host, device_scratch(), BYTES, fixed ? DOWN : UP)); // @here
    free(host);
}

SCENARIO(memset_of_heap) {
    void *host = malloc(BYTES);
    TRY(cudaMemset(fixed ? device_scratch() : host, 0, BYTES)); // @here
    free(host);
}

SCENARIO(read_only_destination) {
    int access = fixed ? PROT_READ | PROT_WRITE : PROT_READ;
    void *host = mmap(NULL, PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY(cudaMemcpy(host, device_scratch(), BYTES, DOWN)); // @here
    OK(munmap(host, PAGE));
}

SCENARIO(host_reads_device) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES)); // @allocated
    volatile char *bytes = fixed ? host_scratch : block;
    host_scratch[0] = bytes[40]; // @here
    OK(cudaFree(block));
}

SCENARIO(host_writes_device) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES)); // @allocated
    volatile char *bytes = fixed ? host_scratch : block;
    bytes[40] = 1; // @here
    OK(cudaFree(block));
}

SCENARIO(failed_allocation_used) {
    void *block = NULL;
    cudaMalloc(&block, pick(1ULL << 50, BYTES)); // @here
    TRY(cudaMemset(block, 0, BYTES));            // @also
    OK(cudaFree(block));
}
