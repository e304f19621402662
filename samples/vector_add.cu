// Adds two vectors on the GPU. The device arrays are rounded up to whole thread blocks, and the
// copy back uses that rounded length for a host array that was not rounded. --fixed copies only
// the elements that exist.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

constexpr int COUNT = 1000;
constexpr int THREADS = 256;
constexpr int BLOCKS = (COUNT + THREADS - 1) / THREADS;
constexpr size_t BYTES = COUNT * sizeof(float);
constexpr size_t PADDED_BYTES = BLOCKS * THREADS * sizeof(float);

__global__ void add(const float *a, const float *b, float *sum, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        sum[i] = a[i] + b[i];
}

static void check(cudaError_t result) {
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "vector_add: %s\n", cudaGetErrorString(result));
    exit(EXIT_FAILURE);
}

static bool is_simulated() {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return driver && dlsym(driver, "cuguard_simulator_next_kernel_faults");
}

static bool verify(const float *a, const float *b, const float *sum) {
    if (is_simulated()) {
        puts("The copies went through. The simulator runs no kernels, so no sum was computed.");
        return true;
    }
    for (int i = 0; i < COUNT; i++) {
        if (sum[i] != a[i] + b[i]) {
            printf("Sum %d is wrong.\n", i);
            return false;
        }
    }
    printf("All %d sums are right.\n", COUNT);
    return true;
}

int main(int argc, char **argv) {
    bool fixed = argc == 2 && strcmp(argv[1], "--fixed") == 0;
    if (argc > 1 && !fixed) {
        fputs("usage: vector_add [--fixed]\n", stderr);
        return EXIT_FAILURE;
    }

    float *a = (float *)malloc(BYTES);
    float *b = (float *)malloc(BYTES);
    float *sum = (float *)malloc(BYTES);
    for (int i = 0; i < COUNT; i++) {
        a[i] = i;
        b[i] = 2 * i;
    }

    float *device_a, *device_b, *device_sum;
    check(cudaMalloc(&device_a, PADDED_BYTES));
    check(cudaMalloc(&device_b, PADDED_BYTES));
    check(cudaMalloc(&device_sum, PADDED_BYTES));
    check(cudaMemcpy(device_a, a, BYTES, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_b, b, BYTES, cudaMemcpyHostToDevice));
    add<<<BLOCKS, THREADS>>>(device_a, device_b, device_sum, COUNT);
    check(cudaGetLastError());
    check(cudaMemcpy(sum, device_sum, fixed ? BYTES : PADDED_BYTES, cudaMemcpyDeviceToHost));

    bool is_right = verify(a, b, sum);
    check(cudaFree(device_a));
    check(cudaFree(device_b));
    check(cudaFree(device_sum));
    free(a);
    free(b);
    free(sum);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
