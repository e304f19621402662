// Whose fault it was: a kernel's, the host's or the machine's.
#include "common.h"
#include "stand_ins.h"

#include <cstdio>

constexpr size_t FAR = 1ULL << 40;
constexpr size_t LARGE = 64 << 20; // the driver and the quarantine both let go of such a block

__global__ void paint(char *bytes, size_t count) {
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        bytes[i] = 7;
}

__global__ void bystander(char *bytes) {
    bytes[threadIdx.x] = 0;
}

static void paint_block(void *block) {
    size_t count = pick(BYTES + 8, BYTES);
    next_kernel_writes(block, 7, count);
    paint<<<1, 64>>>((char *)block, count);
    OK(cudaDeviceSynchronize());
}

SCENARIO(past_device_block) {
    void *block;
    OK(cudaMalloc(&block, BYTES)); // @allocated
    paint_block(block);            // @launch
    OK(cudaFree(block));
}

SCENARIO(past_kept_block) {
    static void *block;
    OK(cudaMalloc(&block, BYTES)); // @allocated
    paint_block(block);            // @launch
}

SCENARIO(past_mapped_block) {
    void *block;
    OK(cudaHostAlloc(&block, BYTES, cudaHostAllocMapped)); // @allocated
    paint_block(block);                                    // @launch
    OK(cudaFreeHost(block));
}

SCENARIO(past_managed_block) {
    void *block;
    OK(cudaMallocManaged(&block, BYTES)); // @allocated
    paint_block(block);                   // @launch
    OK(cudaFree(block));
}

SCENARIO(host_past_mapped_block) {
    char *block;
    OK(cudaHostAlloc(&block, BYTES, cudaHostAllocMapped));
    OK(cudaDeviceSynchronize());
    block[pick(BYTES, BYTES - 1)] = 7;
    OK(cudaFreeHost(block));
}

static void faults_unless_fixed(cudaError_t error = cudaErrorIllegalAddress) {
    if (!fixed)
        next_kernel_faults(error);
}

SCENARIO(given_pageable) {
    int is_legal = 0;
    OK(cudaDeviceGetAttribute(&is_legal, cudaDevAttrPageableMemoryAccess, 0));
    if (is_legal)
        puts("pageable memory is legal");
    char *host = (char *)malloc(BYTES); // @allocated
    char *given = fixed ? (char *)device_scratch() : host;
    faults_unless_fixed();
    paint<<<1, 64>>>(given, BYTES); // @launch
    REQUIRE((cudaDeviceSynchronize() == cudaSuccess) == (fixed || is_legal));
    free(host);
}

SCENARIO(given_freed) {
    char *block;
    OK(cudaMalloc(&block, LARGE)); // @allocated
    if (!fixed)
        OK(cudaFree(block));
    faults_unless_fixed();
    paint<<<1, 64>>>(block, BYTES); // @launch
    TRY(cudaDeviceSynchronize());
    if (fixed)
        OK(cudaFree(block));
}

SCENARIO(among_many_launches) {
    char *block = (char *)device_scratch();
    bystander<<<1, 32>>>(block); // @completed
    paint<<<1, 64>>>(block, BYTES);
    OK(cudaDeviceSynchronize());
    for (int step = 0; step < 40; step++) {
        bystander<<<1, 32>>>(block); // @bystander
        if (step == 30)
            faults_unless_fixed();
        paint<<<1, 64>>>(block + (step == 30 ? pick(FAR, 0) : 0), BYTES); // @launch
    }
    TRY(cudaDeviceSynchronize());
}

SCENARIO(ecc_error) {
    char *block = (char *)device_scratch();
    faults_unless_fixed(cudaErrorECCUncorrectable);
    paint<<<1, 64>>>(block, BYTES);
    TRY(cudaDeviceSynchronize());
}
