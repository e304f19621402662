/* Every buffer is full of a secret, which no report may show. Stray stores write only STRAY. */
#include "common.h"

#include <string.h>

enum {
    SECRET = 'Z',
    STRAY = 0x11,
    NEIGHBOURS = 64,
    TINY_BYTES = 24,
    LARGE_BYTES = 1 << 20
};

static char *secret_block(size_t bytes) {
    return memset(malloc(bytes), SECRET, bytes);
}

static char *secret_pinned_block(void) {
    void *block;
    OK(cudaMallocHost(&block, BYTES));
    return memset(block, SECRET, BYTES);
}

/* Two stores, since a report shows the bytes between the first and the last damaged one. */
static void store_twice(volatile char *at) {
    if (fixed)
        return;
    at[0] = STRAY;
    at[15] = STRAY;
}

static void store_after_free(size_t bytes) {
    char *volatile block = secret_block(bytes);
    free(block);
    store_twice(block + 1); // NOLINT(clang-analyzer-unix.Malloc)
}

void before_scenario(void) {
    OK(cudaMemset(device_scratch(), SECRET, SCRATCH_BYTES));
}

SCENARIO(freed_tiny_block) {
    store_after_free(TINY_BYTES);
}

SCENARIO(freed_block) {
    store_after_free(BYTES);
}

SCENARIO(freed_large_block) {
    store_after_free(LARGE_BYTES);
}

SCENARIO(freed_pinned_block) {
    char *block = secret_pinned_block();
    OK(cudaFreeHost(block));
    store_twice(block + 1);
}

SCENARIO(underrun) {
    char *block = secret_block(BYTES);
    store_twice(block - 1);
    free(block);
}

SCENARIO(pinned_underrun) {
    char *block = secret_pinned_block();
    store_twice(block - 1);
    OK(cudaFreeHost(block));
}

SCENARIO(strides_into_live_blocks) {
    char *blocks[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        blocks[i] = secret_block(TINY_BYTES);
    volatile char *start = blocks[NEIGHBOURS / 2];
    for (size_t at = 0; at < pick(10UL * TINY_BYTES, TINY_BYTES); at += 7)
        start[at] = STRAY;
    for (int i = 0; i < NEIGHBOURS; i++)
        free(blocks[i]);
}

SCENARIO(long_upload) {
    char *block = secret_block(BYTES);
    TRY(cudaMemcpy(device_scratch(), block, pick(BYTES + 1, BYTES), UP));
    free(block);
}

SCENARIO(store_in_flight) {
    char *block = secret_pinned_block();
    OK(cudaMemcpyAsync(device_scratch(), block, BYTES, UP, NULL));
    store_twice(block);
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(block));
}
