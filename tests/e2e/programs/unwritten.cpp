// Copies of bytes that nothing has written, and of a thread's own arrays.
#include "common.h"

#include <cstring>
#include <thread>
#include <vector>

void before_scenario(void) {
    device_scratch();
}

SCENARIO(never_filled) {
    void *block = fixed ? calloc(1, BYTES) : malloc(BYTES);
    OK(cudaMemcpy(device_scratch(), block, BYTES, UP)); // @here
    free(block);
}

SCENARIO(spare_capacity) {
    std::vector<int> values;
    values.reserve(BYTES);
    values.push_back(1);
    size_t count = fixed ? values.size() : values.capacity();
    OK(cudaMemcpy(device_scratch(), values.data(), count * sizeof(int), UP)); // @here
}

SCENARIO(fresh_device_block) {
    char seen[BYTES];
    void *block;
    OK(cudaMalloc(&block, BYTES));
    if (fixed)
        OK(cudaMemset(block, 0, BYTES / 2));
    OK(cudaMemcpy(seen, block, BYTES, DOWN)); // @here
    OK(cudaFree(block));
}

SCENARIO(spare_end_of_batch) {
    char *batch = (char *)malloc(BYTES);
    memset(batch, 1, 100);
    OK(cudaMemcpy(device_scratch(), batch, BYTES, UP));
    free(batch);
}

static thread_local char staging[100];

SCENARIO(own_array) {
    OK(cudaMemcpy(staging, device_scratch(), sizeof staging + !fixed, DOWN)); // @here
}

SCENARIO(own_array_of_worker) {
    std::thread([=] {
        OK(cudaMemcpy(staging + 50, device_scratch(), 50 + !fixed, DOWN)); // @here
    }).join();
}
