// One mistake in a call's arguments, chosen by name; with a second word, its correct twin.
#include <cstring>
#include <cuda.h>
#include <vector>

struct Table {
    int rows;
    float *cells;
};

static __global__ void fill(Table, size_t) {}

extern "C" __attribute__((weak)) void __asan_poison_memory_region(const volatile void *, size_t);

static __attribute__((noinline)) void point_at_local(void **entry) {
    volatile size_t lengths[2048];
    lengths[0] = 4;
    *(void *volatile *)entry = (void *)lengths;
}

int main(int count, char **words) {
    bool bug = count == 2;
    auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
    Table table = {1, nullptr};
    size_t length = 4;
    cudaMalloc(&table.cells, 64);
    cudaMemset(table.cells, 0, 64);
    std::vector<void *> list(is("short_list") && bug ? 1 : 2, &table);
    std::vector<float> totals(4);
    std::vector<char> small(bug ? 4 : 256);
    if (list.size() == 2)
        list[1] = is("small_entry") ? (void *)small.data() : &length;
    if (is("short_list") || is("small_entry"))
        cudaLaunchKernel((const void *)fill, 1, 1, list.data(), 0, 0);
    if (is("dead_entry") || is("small_local")) {
        char flag = 0;
        void *locals[] = {&table, is("small_local") && bug ? (void *)&flag : &length};
        if (is("dead_entry") && bug)
            point_at_local(&locals[1]);
        cudaLaunchKernel((const void *)fill, 1, 1, locals, 0, 0);
    }
    if (is("poisoned")) {
        std::vector<char> pool(64);
        __asan_poison_memory_region(&pool[32], 32);
        cudaMemcpy(pool.data(), table.cells, bug ? 48 : 32, cudaMemcpyDeviceToHost);
    }
    if (is("small_result"))
        cuMemGetInfo((size_t *)small.data(), &length);
    if (is("small_attribute"))
        cuPointerGetAttribute(small.data(), CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES,
                              (CUdeviceptr)table.cells);
    if (is("short_name"))
        cuDeviceGetName(small.data(), 1000, 0);
    if (is("owner"))
        cudaMemcpy(bug ? (void *)&totals : totals.data(), table.cells, 16, cudaMemcpyDeviceToHost);
    if (is("freed_member") && !bug)
        fill<<<1, 1>>>(table, length);
    cudaFree(table.cells);
    if (is("freed_member") && bug)
        fill<<<1, 1>>>(table, length);
    cudaDeviceSynchronize();
}
