/* A copy that runs 24 bytes past a buffer, for each way of getting the buffer. */
#include "common.h"

#include <cuda.h>
#include <pthread.h>
#include <sys/mman.h>

#define EXCESS pick(24, 0)

enum {
    LARGE = 3 << 20,
};

SCENARIO(from_malloc) {
    void *host = malloc(BYTES);                                    // @allocated
    TRY(cudaMemcpy(host, device_scratch(), BYTES + EXCESS, DOWN)); // @here
    free(host);
}

SCENARIO(from_calloc) {
    void *host = calloc(BYTES / 8, 8);                           // @allocated
    TRY(cudaMemcpy(device_scratch(), host, BYTES + EXCESS, UP)); // @here
    free(host);
}

SCENARIO(from_shrinking_realloc) {
    void *first = malloc(BYTES + 24);
    void *host = realloc(first, BYTES);                            // @allocated
    TRY(cudaMemcpy(host, device_scratch(), BYTES + EXCESS, DOWN)); // @here
    free(host);
}

SCENARIO(from_posix_memalign) {
    void *host = NULL;
    OK(posix_memalign(&host, PAGE, BYTES));                        // @allocated
    TRY(cudaMemcpy(host, device_scratch(), BYTES + EXCESS, DOWN)); // @here
    free(host);
}

SCENARIO(from_aligned_alloc) {
    void *host = aligned_alloc(32, BYTES);                         // @allocated
    TRY(cudaMemcpy(host, device_scratch(), BYTES + EXCESS, DOWN)); // @here
    free(host);
}

SCENARIO(inside_large_block) {
    char *host = malloc(LARGE);                                                // @allocated
    TRY(cudaMemcpy(host + LARGE - 100, device_scratch(), 100 + EXCESS, DOWN)); // @here
    free(host);
}

static void *allocate_block(void *unused) {
    (void)unused;
    return malloc(BYTES);
}

SCENARIO(from_finished_thread) {
    pthread_t thread;
    void *host = NULL;
    OK(pthread_create(&thread, NULL, allocate_block, NULL));
    OK(pthread_join(thread, &host));
    TRY(cudaMemcpy(host, device_scratch(), BYTES + EXCESS, DOWN)); // @here
    free(host);
}

SCENARIO(registered) {
    void *host = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(cudaHostRegister(host, PAGE, cudaHostRegisterDefault));    // @also
    TRY(cudaMemcpy(host, device_scratch(), PAGE + EXCESS, DOWN)); // @here
    OK(cudaHostUnregister(host));
    OK(munmap(host, 2 * PAGE));
}

SCENARIO(pitched) {
    void *device = NULL;
    size_t pitch = 0;
    OK(cudaMallocPitch(&device, &pitch, 100, 7));   // @allocated
    TRY(cudaMemset(device, 0, 7 * pitch + EXCESS)); // @here
    OK(cudaFree(device));
}

SCENARIO(stream_ordered) {
    void *device = NULL;
    OK(cudaMallocAsync(&device, BYTES, 0));             // @allocated
    TRY(cudaMemsetAsync(device, 0, BYTES + EXCESS, 0)); // @here
    OK(cudaFreeAsync(device, 0));
    OK(cudaStreamSynchronize(0));
}

/* Two adjacent mappings are one buffer; the reservation beyond them is not part of it. */
SCENARIO(mapped) {
    OK(cudaFree(NULL));
    CUmemLocation gpu = {.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = gpu};
    CUmemAccessDesc access = {gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t unit = 0;
    CUdeviceptr base = 0;
    OK(cuMemGetAllocationGranularity(&unit, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    OK(cuMemAddressReserve(&base, 3 * unit, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle memory = 0;
        OK(cuMemCreate(&memory, unit, &kind, 0));
        OK(cuMemMap(base + i * unit, unit, 0, memory, 0));
        OK(cuMemRelease(memory));
    }
    OK(cuMemSetAccess(base, 2 * unit, &access, 1));
    TRY(cudaMemset((void *)base, 0, 2 * unit + EXCESS)); // @here
    OK(cudaDeviceSynchronize());
    OK(cuMemUnmap(base, unit));
    OK(cuMemUnmap(base + unit, unit));
    OK(cuMemAddressFree(base, 3 * unit));
}

SCENARIO(negative_count) {
    void *host = malloc(BYTES);
    TRY(cudaMemcpy(host, device_scratch(), pick(-8, 8), DOWN)); // @here
    free(host);
}
