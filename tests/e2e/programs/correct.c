/* Correct programs that a checker could disturb. */
#include "common.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
};

static void *round_trips(void *seed) {
    for (size_t bytes = 1; bytes < 100000; bytes = bytes * 3 + 1) {
        char *sent = malloc(bytes), *received = NULL;
        void *device = NULL;
        OK(cudaMallocHost((void **)&received, bytes));
        OK(cudaMalloc(&device, bytes));
        memset(sent, (int)((uintptr_t)seed + bytes), bytes);
        OK(cudaMemcpy(device, sent, bytes, UP));
        OK(cudaMemcpy(received, device, bytes, DOWN));
        OK(memcmp(sent, received, bytes));
        OK(cudaFree(device));
        OK(cudaFreeHost(received));
        free(sent);
    }
    return NULL;
}

SCENARIO(threads) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, round_trips, (void *)i));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}

SCENARIO(empty_copies) {
    char *host = malloc(BYTES);
    OK(cudaMemcpy(host + BYTES, device_scratch(), 0, DOWN));
    OK(cudaMemcpy(NULL, NULL, 0, DOWN));
    OK(cudaMemcpy(host + BYTES - 1, device_scratch(), 1, DOWN));
    free(host);
}

SCENARIO(padding_is_invisible) {
    void *blocks[3] = {NULL};
    OK(cudaMalloc(&blocks[0], BYTES));
    OK(cudaMallocHost(&blocks[1], BYTES));
    OK(cudaMallocManaged(&blocks[2], BYTES, cudaMemAttachGlobal));
    for (int i = 0; i < 3; i++) {
        CUdeviceptr base = 0;
        size_t bytes = 0;
        OK(cuMemGetAddressRange(&base, &bytes, (CUdeviceptr)blocks[i] + 100));
        REQUIRE(base == (CUdeviceptr)blocks[i] && bytes == BYTES && base % 256 == 0);
        OK(cudaMemset(blocks[i], 0, BYTES));
    }
    OK(cudaFree(blocks[0]));
    OK(cudaFreeHost(blocks[1]));
    OK(cudaFree(blocks[2]));
}

SCENARIO(handled_out_of_memory) {
    void *block = NULL;
    REQUIRE(cudaMalloc(&block, 1ULL << 50) == cudaErrorMemoryAllocation);
    cudaGetLastError();
    OK(cudaMalloc(&block, BYTES));
    OK(cudaMemset(block, 0, BYTES));
    OK(cudaFree(block));
}

SCENARIO(missing_symbols_stay_missing) {
    device_scratch();
    void *entry = &entry;
    cuGetProcAddress("cuNoSuchEntry", &entry, 12000, 0, NULL);
    REQUIRE(entry == NULL);
    REQUIRE(dlsym(dlopen("libm.so.6", RTLD_NOW), "cuMemcpyDtoH_v2") == NULL);
    REQUIRE(dlerror() != NULL);
}

SCENARIO(children_without_cuda) {
    device_scratch();
    OK(system("ls / | sort >/dev/null"));
    pid_t child = fork();
    if (child == 0) {
        free(malloc(BYTES));
        execlp("true", "true", NULL);
        _exit(1);
    }
    int status = -1;
    REQUIRE(wait(&status) == child && status == 0);
    REQUIRE(wait(&status) == -1);
}

SCENARIO(device_reset) {
    void *pinned = NULL;
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaDeviceReset());
    round_trips(NULL);
}

SCENARIO(unregistering_as_a_question) {
    void *host = aligned_alloc(PAGE, PAGE);
    OK(cudaHostRegister(host, PAGE, cudaHostRegisterDefault));
    OK(cudaHostUnregister(host));
    REQUIRE(cudaHostUnregister(host) == cudaErrorHostMemoryNotRegistered);
    cudaGetLastError();
    free(host);
}

SCENARIO(protected_pinned_block) {
    device_scratch();
    void *host = NULL;
    const size_t page = (size_t)getpagesize();
    OK(cudaMallocHost(&host, page + 100));
    OK(mprotect(host, 2 * page, PROT_NONE));
    for (int i = 0; i < 1000; i++)
        OK(cudaMemset(device_scratch(), 0, 1));
    OK(mprotect(host, 2 * page, PROT_READ | PROT_WRITE));
    OK(cudaFreeHost(host));
}
