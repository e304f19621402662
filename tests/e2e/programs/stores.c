/* Host code that writes one byte outside a block. "@found" marks the call that must notice where
 * the store itself cannot be seen, and "@whole" the last one that saw the guard unharmed. */
#include "common.h"

void before_scenario(void) {
    device_scratch();
}

SCENARIO(past_heap) {
    char *block = calloc(1, BYTES);                     // @allocated
    OK(cudaMemcpy(device_scratch(), block, BYTES, UP)); // @whole
    block[pick(BYTES, BYTES - 1)] = 1;                  // @store
    OK(cudaMemcpy(device_scratch(), block, BYTES, UP)); // @found
    free(block);
}

SCENARIO(before_heap) {
    char *block = malloc(BYTES); // @allocated
    *(block - pick(1, 0)) = 1;   // @store
    free(block);                 // @found
}

SCENARIO(past_odd_sized_heap) {
    char *block = malloc(13); // @allocated
    block[pick(13, 12)] = 0;  // @store
    free(block);              // @found
}

/* So many blocks from one line that they lie a single word apart. */
SCENARIO(past_one_of_many) {
    static double *points[1000];
    for (size_t i = 0; i < 1000; i++)
        points[i] = malloc(3 * sizeof(double)); // @allocated
    points[900][pick(3, 2)] = 1;                // @store
    for (size_t i = 0; i < 1000; i++)
        free(points[(i + 900) % 1000]); // @found
}

SCENARIO(past_heap_never_freed) {
    static char *volatile block;
    block = malloc(BYTES);     // @allocated
    block[pick(BYTES, 0)] = 1; // @store
}

SCENARIO(past_pinned) {
    char *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES));           // @allocated
    OK(cudaMemcpy(block, device_scratch(), BYTES, DOWN)); // @whole
    block[pick(BYTES, BYTES - 1)] = 1;                    // @store
    OK(cudaMemcpy(device_scratch(), block, BYTES, UP));   // @found
    OK(cudaFreeHost(block));
}

SCENARIO(before_pinned) {
    char *block = NULL;
    OK(cudaHostAlloc((void **)&block, BYTES, cudaHostAllocMapped)); // @allocated
    *(block - pick(1, 0)) = 1;                                      // @store
    OK(cudaFreeHost(block));                                        // @found
}

SCENARIO(past_pinned_never_freed) {
    char *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES)); // @allocated
    block[pick(BYTES, 0)] = 1;                  // @store
}

SCENARIO(past_managed) {
    char *block = NULL;
    OK(cudaMallocManaged((void **)&block, BYTES, cudaMemAttachGlobal)); // @allocated
    block[pick(BYTES, BYTES - 1)] = 1;                                  // @store
    OK(cudaFree(block));                                                // @found
}

SCENARIO(into_freed_pinned) {
    char *block = NULL, other = 0;
    OK(cudaMallocHost((void **)&block, BYTES));     // @allocated
    OK(cudaFreeHost(block));                        // @also
    *(volatile char *)(fixed ? &other : block) = 1; // @store
}
