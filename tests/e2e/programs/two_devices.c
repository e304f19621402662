/* Programs that use two GPUs. */
#include "common.h"

#include <pthread.h>
#include <string.h>

static struct gpu {
    int device;
    cudaStream_t stream;
    cudaEvent_t event;
    char *block, *pinned;
} gpus[2] = {{.device = 0}, {.device = 1}};

void before_scenario(void) {
    for (struct gpu *gpu = gpus; gpu < gpus + 2; gpu++) {
        OK(cudaSetDevice(gpu->device));
        OK(cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
        OK(cudaEventCreate(&gpu->event));
        OK(cudaMalloc((void **)&gpu->block, BYTES));
        OK(cudaMallocHost((void **)&gpu->pinned, BYTES));
        memset(gpu->pinned, 1 + gpu->device, BYTES);
    }
}

/* Each device's things are released while the other is current. */
void after_scenario(void) {
    for (struct gpu *gpu = gpus; gpu < gpus + 2; gpu++) {
        OK(cudaSetDevice(1 - gpu->device));
        OK(cudaStreamSynchronize(gpu->stream));
        OK(cudaFree(gpu->block));
        OK(cudaFreeHost(gpu->pinned));
        OK(cudaEventDestroy(gpu->event));
        OK(cudaStreamDestroy(gpu->stream));
    }
}

static int current_device(void) {
    int device = -1;
    OK(cudaGetDevice(&device));
    return device;
}

static int device_of(void *block) {
    struct cudaPointerAttributes found;
    OK(cudaPointerGetAttributes(&found, block));
    return found.device;
}

SCENARIO(peer_copy_after_an_event) {
    int can = 0;
    OK(cudaDeviceCanAccessPeer(&can, 1, 0));
    REQUIRE(can);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    REQUIRE(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaMemcpyAsync(gpus[0].block, gpus[0].pinned, BYTES, UP, gpus[0].stream));
    OK(cudaEventRecord(gpus[0].event, gpus[0].stream));
    OK(cudaStreamWaitEvent(gpus[1].stream, gpus[0].event, 0));
    OK(cudaMemcpyPeerAsync(gpus[1].block, 1, gpus[0].block, 0, BYTES, gpus[1].stream));
    OK(cudaMemcpyAsync(gpus[1].pinned, gpus[1].block, BYTES, DOWN, gpus[1].stream));
    OK(cudaStreamSynchronize(gpus[1].stream));
    REQUIRE(gpus[1].pinned[BYTES - 1] == 1);
    memset(gpus[0].pinned, 0, BYTES);
    OK(cudaDeviceDisablePeerAccess(0));
    REQUIRE(cudaDeviceDisablePeerAccess(0) == cudaErrorPeerAccessNotEnabled);
}

/* A plain peer copy is ordered against the work of both devices. */
SCENARIO(plain_peer_copy) {
    OK(cudaSetDevice(0));
    OK(cudaMemcpyAsync(gpus[0].block, gpus[0].pinned, BYTES, UP, 0));
    OK(cudaSetDevice(1));
    OK(cudaMemcpyPeer(gpus[1].block, 1, gpus[0].block, 0, BYTES));
    OK(cudaSetDevice(0));
    OK(cudaMemcpyAsync(gpus[0].block, gpus[1].pinned, BYTES, UP, 0));
    OK(cudaMemcpyPeer(gpus[0].block, 0, gpus[1].block, 1, BYTES));
    OK(cudaSetDevice(1));
    OK(cudaMemcpyAsync(gpus[1].block, gpus[1].pinned, BYTES, UP, 0));
    OK(cudaDeviceSynchronize());
    memset(gpus[0].pinned, 0, BYTES);
    OK(cudaMemcpy(gpus[0].pinned, gpus[0].block, BYTES, DOWN));
    REQUIRE(gpus[0].pinned[BYTES - 1] == 1);
}

static void *serve(void *argument) {
    struct gpu *gpu = argument;
    void *pooled = NULL;
    REQUIRE(current_device() == 0);
    OK(cudaSetDevice(gpu->device));
    OK(cudaMallocAsync(&pooled, BYTES, gpu->stream));
    REQUIRE(device_of(pooled) == gpu->device && device_of(gpu->block) == gpu->device);
    OK(cudaMemcpyAsync(pooled, gpu->pinned, BYTES, UP, gpu->stream));
    OK(cudaFreeAsync(pooled, gpu->stream));
    OK(cudaDeviceSynchronize());
    memset(gpu->pinned, 0, BYTES);
    REQUIRE(current_device() == gpu->device);
    return NULL;
}

SCENARIO(a_thread_for_each_device) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        OK(pthread_create(&threads[i], NULL, serve, &gpus[i]));
    for (int i = 0; i < 2; i++)
        OK(pthread_join(threads[i], NULL));
    REQUIRE(current_device() == 1);
}
