/* A correct program that gives cuguard something to suspect, or to skip. */
#include "common.h"

#include <cuda.h>
#include <signal.h>
#include <sys/mman.h>

enum {
    REPEATS = 1000
};

static _Thread_local int mask_changes;

/* The reporter holds signals back while it works, so this counts its runs. */
int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict before) {
    mask_changes++;
    return sigprocmask(how, set, before);
}

SCENARIO(unknown_bounds) {
    void *pages = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3; i++)
        OK(cudaMemcpy(device_scratch(), pages, PAGE, UP));
}

SCENARIO(hot_loop) {
    device_scratch();
    int before = mask_changes;
    CUdeviceptr block;
    for (int i = 0; i < REPEATS; i++)
        REQUIRE(cuMemAlloc(&block, (size_t)1 << 50) != CUDA_SUCCESS);
    REQUIRE(mask_changes > before && mask_changes < before + REPEATS / 10);
}
