// A user's extension, whose kernels are given tensors.
#include "stand_ins.h"

#include <cstring>

struct Operands {
    char *output, *input;
};

__global__ void fill(char *tensor, size_t bytes) {
    memset(tensor, 7, bytes);
}

__global__ void copy_first(Operands operands) {
    *operands.output = *operands.input;
}

__global__ void idle(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

extern "C" void launch_fill(char *tensor, size_t bytes, cudaStream_t stream) {
    next_kernel_writes(tensor, 7, bytes);
    fill<<<1, 1, 0, stream>>>(tensor, bytes);
}

extern "C" void launch_copy(char *output, char *input, cudaStream_t stream) {
    copy_first<<<1, 1, 0, stream>>>({output, input});
}

extern "C" void launch_idle(cudaStream_t stream) {
    idle<<<1, 1, 0, stream>>>(500000000);
}
