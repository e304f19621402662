/* Each way to release a block wrongly. */
#include "common.h"

void before_scenario(void) {
    OK(cudaFree(NULL));
}

SCENARIO(heap_twice) {
    void *block = malloc(BYTES); // @allocated
    free(block);                 // @also
    free(fixed ? NULL : block);  // @here
}

SCENARIO(heap_interior) {
    char *block = malloc(BYTES); // @allocated
    free(block + pick(16, 0));   // @here
}

static _Alignas(16) char presets[2][BYTES];

SCENARIO(global_with_free) {
    char *volatile block = fixed ? malloc(BYTES) : presets[1];
    free(block); // @here
}

SCENARIO(global_with_realloc) {
    char *volatile block = fixed ? malloc(BYTES) : presets[0];
    free(realloc(block, PAGE)); // @here
}

SCENARIO(heap_with_cudaFree) {
    void *block = malloc(BYTES);         // @allocated
    TRY(cudaFree(fixed ? NULL : block)); // @here
    free(block);
}

SCENARIO(heap_with_cudaFreeHost) {
    void *block = malloc(BYTES);             // @allocated
    TRY(cudaFreeHost(fixed ? NULL : block)); // @here
    free(block);
}

SCENARIO(heap_while_registered) {
    void *block = aligned_alloc(PAGE, PAGE);
    OK(cudaHostRegister(block, PAGE, cudaHostRegisterDefault)); // @also
    if (fixed)
        OK(cudaHostUnregister(block));
    free(block); // @here
}

SCENARIO(device_twice) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES));       // @allocated
    OK(cudaFree(block));                 // @also
    TRY(cudaFree(fixed ? NULL : block)); // @here
}

SCENARIO(device_interior) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES));               // @allocated
    TRY(cudaFree((char *)block + pick(256, 0))); // @here
}

SCENARIO(device_with_cudaFreeHost) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES));           // @allocated
    TRY(cudaFreeHost(fixed ? NULL : block)); // @here
    OK(cudaFree(block));
}

SCENARIO(pinned_twice) {
    void *block = NULL;
    OK(cudaMallocHost(&block, BYTES));       // @allocated
    OK(cudaFreeHost(block));                 // @also
    TRY(cudaFreeHost(fixed ? NULL : block)); // @here
}

SCENARIO(pinned_interior) {
    void *block = NULL;
    OK(cudaMallocHost(&block, BYTES));               // @allocated
    TRY(cudaFreeHost((char *)block + pick(256, 0))); // @here
}

SCENARIO(pinned_with_cudaFree) {
    void *block = NULL;
    OK(cudaMallocHost(&block, BYTES));   // @allocated
    TRY(cudaFree(fixed ? NULL : block)); // @here
    OK(cudaFreeHost(block));
}

SCENARIO(pinned_with_free) {
    void *block = NULL;
    OK(cudaMallocHost(&block, BYTES)); // @allocated
    free(fixed ? NULL : block);        // @here
    OK(cudaFreeHost(block));
}

SCENARIO(managed_twice) {
    void *block = NULL;
    OK(cudaMallocManaged(&block, BYTES, cudaMemAttachGlobal)); // @allocated
    OK(cudaFree(block));                                       // @also
    TRY(cudaFree(fixed ? NULL : block));                       // @here
}

SCENARIO(managed_with_free) {
    void *block = NULL;
    OK(cudaMallocManaged(&block, BYTES, cudaMemAttachGlobal)); // @allocated
    free(fixed ? NULL : block);                                // @here
    OK(cudaFree(block));
}
