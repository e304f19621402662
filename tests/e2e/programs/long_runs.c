/* Hangs, a missing device, repeated findings and fill=nan. */
#include "common.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void doze(void *unused) {
    (void)unused;
    usleep(pick(3500000, 1000));
}

SCENARIO(blocked_wait) {
    device_scratch();
    OK(cudaLaunchHostFunc(NULL, doze, NULL)); // @pending
    OK(cudaStreamSynchronize(NULL));          // @here
}

SCENARIO(looks_for_device) {
    int count = 0;
    puts(cudaGetDeviceCount(&count) == cudaSuccess ? "a device" : "no device");
}

SCENARIO(two_sites) {
    void *host = calloc(1, pick(BYTES - 24, BYTES));
    for (int i = 0; i < 5; i++)
        TRY(cudaMemcpy(device_scratch(), host, BYTES, UP)); // @repeated
    TRY(cudaMemcpy(host, device_scratch(), BYTES, DOWN));   // @single
    free(host);
}

static void tell(const char *name, const void *bytes) {
    bool is_nan = true;
    for (size_t i = 0; i < BYTES / sizeof(double); i++)
        is_nan &=
            isnan(((const double *)bytes)[i]) && isnan(((const float *)bytes)[2 * i]); // NOLINT
    printf("%s: %s\n", name, is_nan ? "nan" : "numbers");
}

SCENARIO(fresh_buffers) {
    void *heap = malloc(BYTES), *zeroed = calloc(1, BYTES);
    void *pinned = NULL, *managed = NULL, *device = NULL;
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaMallocManaged(&managed, BYTES, cudaMemAttachGlobal));
    OK(cudaMalloc(&device, BYTES));
    tell("heap", heap);
    tell("calloc", zeroed);
    tell("pinned", pinned);
    tell("managed", managed);
    OK(cudaMemcpy(zeroed, device, BYTES, DOWN));
    tell("device", zeroed);
    free(heap);
    free(zeroed);
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
    OK(cudaFree(device));
}

SCENARIO(freed_buffers) {
    void *heap = calloc(1, BYTES), *pinned = NULL;
    OK(cudaMallocHost(&pinned, BYTES));
    memset(pinned, 0, BYTES);
    free(heap);
    tell("heap", heap); // NOLINT(clang-analyzer-unix.Malloc)
    OK(cudaFreeHost(pinned));
    tell("pinned", pinned);
}
