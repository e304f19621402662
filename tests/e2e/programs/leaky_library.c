/* A shared library that loses a block in each call, and with -DHOST the program that calls it. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

int library_step(int on_device);

#ifdef HOST
int main(int count, char **words) {
    int failures = 0;
    for (int i = 0; i < 300; i++)
        failures += library_step(count > 1 && words[1][0] == 'd') != 0;
    return failures;
}
#else
int library_step(int on_device) {
    static void *volatile latest;
    void *block = on_device ? NULL : malloc(4096);
    int error = on_device ? cudaMalloc(&block, 4096) : cudaDeviceSynchronize();
    latest = block;
    return error || !latest;
}
#endif
