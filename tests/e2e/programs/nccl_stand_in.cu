// NCCL's interface, for rank 0 of two. Like NCCL it launches a kernel, at a group's end if there is
// a group, and gives each function a second name for profilers. It moves no data.
#include <cstddef>

__global__ void ncclDevKernel(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static int open_groups;
static cudaStream_t pending;

static int launch(cudaStream_t stream) {
    pending = stream;
    if (!open_groups)
        ncclDevKernel<<<1, 1, 0, stream>>>(600000000);
    return 0;
}

#define API(name, ...)                                                                             \
    extern "C" int p##name(__VA_ARGS__) __attribute__((alias(#name)));                             \
    extern "C" int name(__VA_ARGS__)

API(ncclCommUserRank, void *, int *rank) {
    return *rank = 0;
}

API(ncclCommCount, void *, int *ranks) {
    *ranks = 2;
    return 0;
}

API(ncclGroupStart) {
    open_groups++;
    return 0;
}

API(ncclGroupEnd) {
    open_groups--;
    return launch(pending);
}

API(ncclAllReduce, const void *, void *, size_t, int, int, void *, cudaStream_t stream) {
    return launch(stream);
}

API(ncclAllGather, const void *, void *, size_t, int, void *, cudaStream_t stream) {
    return launch(stream);
}

API(ncclReduce, const void *, void *, size_t, int, int, int, void *, cudaStream_t stream) {
    return launch(stream);
}
