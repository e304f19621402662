// The kernels of halo.c and halo.f90, behind functions that both languages can call.
constexpr int THREADS = 256;
constexpr long long LONG_KERNEL_CYCLES = 200000000;

__global__ void fill_row(double *row, int width, double value) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < width)
        row[i] = value;
}

__global__ void other_physics(long long cycles) {
    for (long long begin = clock64(); clock64() - begin < cycles;) {
    }
}

// Stands for the rest of a step, which the host runs ahead of, and for the packing of a halo.
extern "C" void compute_row(double *row, int width, double value) {
    other_physics<<<1, 1>>>(LONG_KERNEL_CYCLES);
    fill_row<<<(width + THREADS - 1) / THREADS, THREADS>>>(row, width, value);
}
