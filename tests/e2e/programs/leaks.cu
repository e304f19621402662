// Device blocks that are known only by a disguised pointer, and are given to kernels.
#include "common.h"

#include <cstdint>
#include <cstring>

constexpr int STEPS = 100;
static volatile uintptr_t disguised[STEPS];

__global__ void touch(char *block) {
    *block = 1;
}

static void fill_pool() {
    for (volatile uintptr_t &entry : disguised) {
        char *block;
        OK(cudaMalloc(&block, BYTES));
        touch<<<1, 1>>>(block);
        OK(cudaDeviceSynchronize());
        entry = ~(uintptr_t)block;
    }
}

SCENARIO(given_only_when_new) {
    fill_pool();
}

SCENARIO(given_to_kernels) {
    fill_pool();
    for (uintptr_t entry : disguised)
        touch<<<1, 1>>>((char *)~entry);
    OK(cudaDeviceSynchronize());
}

__global__ void touch_last(char **table, int count) {
    *table[count - 1] = 1;
}

static __attribute__((noinline)) void make_table() {
    char **table;
    OK(cudaMalloc(&table, STEPS * sizeof *table));
    disguised[0] = ~(uintptr_t)table;
}

static __attribute__((noinline)) void add_to_table(int index, char *block) {
    char **table = (char **)~disguised[0];
    OK(cudaMemcpyAsync(table + index, &block, sizeof block, UP));
    touch_last<<<1, 1>>>(table, index + 1);
}

// Or a stale word would reach the table.
static __attribute__((noinline)) void wipe_stack() {
    char bytes[16384];
    explicit_bzero(bytes, sizeof bytes);
}

// Only the table is ever seen in use.
SCENARIO(given_through_a_table) {
    make_table();
    for (int i = 0; i < STEPS; i++) {
        char *block;
        OK(cudaMalloc(&block, BYTES));
        wipe_stack();
        OK(cudaDeviceSynchronize());
        add_to_table(i, block);
        wipe_stack();
    }
}
