// Correct programs whose ordering does not come from a wait on a stream or an event.
#include "common.h"
#include "stand_ins.h"

#include <atomic>
#include <cstring>
#include <cuda.h>
#include <thread>

constexpr size_t LENGTH = 4 * PAGE;

static cudaStream_t stream;
static char *device, *pinned;
static volatile unsigned *flag;
static std::atomic<bool> is_open;

__global__ void raise_flag(volatile unsigned *address) {
    *address = 1;
    __threadfence_system();
}

__global__ void fill(char *bytes, char value) {
    for (size_t i = threadIdx.x; i < LENGTH; i += blockDim.x)
        bytes[i] = value;
}

void before_scenario() {
    device = (char *)device_scratch();
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMallocHost(&pinned, LENGTH));
    OK(cudaMallocHost((void **)&flag, sizeof *flag));
    memset(pinned, 1, LENGTH);
    *flag = 0;
    is_open = false;
    OK(cudaDeviceSynchronize());
}

void after_scenario() {
    OK(cudaStreamSynchronize(stream));
    OK(cudaStreamDestroy(stream));
    OK(cudaFreeHost(pinned));
    OK(cudaFreeHost((void *)flag));
}

static void upload() {
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream));
}

static void require_uploaded(char value) {
    char last = 0;
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(&last, device + LENGTH - 1, 1, DOWN));
    REQUIRE(last == value);
}

// A call between the fill and the opening of the gate shows cuguard a changed source.
static void fill_behind_gate() {
    upload();
    memset(pinned, 2, LENGTH);
    REQUIRE(cudaStreamQuery(stream) == cudaErrorNotReady);
}

SCENARIO(gated_by_host_function) {
    auto wait_until_open = [](void *) {
        while (!is_open)
            std::this_thread::yield();
    };
    OK(cudaLaunchHostFunc(stream, wait_until_open, nullptr));
    fill_behind_gate();
    is_open = true;
    require_uploaded(2);
}

SCENARIO(gated_by_value) {
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    fill_behind_gate();
    *flag = 1;
    require_uploaded(2);
}

SCENARIO(filled_by_host_function) {
    OK(cudaLaunchHostFunc(
        stream, [](void *) { memset(pinned, 2, LENGTH); }, nullptr));
    upload();
    OK(cudaLaunchHostFunc(
        stream, [](void *) { memset(pinned, 3, LENGTH); }, nullptr));
    require_uploaded(2);
}

SCENARIO(filled_by_kernel) {
    next_kernel_writes(pinned, 2, LENGTH);
    fill<<<1, 128, 0, stream>>>(pinned, 2);
    upload();
    require_uploaded(2);
}

// The simulator moves only when it is asked, so a thread asks it, past cuguard's dlsym.
static void poll_flag() {
    std::thread gpu([] {
        if (!simulator_export("cuguard_simulator_observe"))
            return;
        auto find = (decltype(&dlsym))dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34");
        void *wait = find(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamSynchronize");
        OK(((decltype(&cuStreamSynchronize))wait)(stream));
    });
    while (!*flag) {
    }
    gpu.join();
}

SCENARIO(flag_written_by_stream) {
    upload();
    OK(cuStreamWriteValue32(stream, (CUdeviceptr)flag, 1, 0));
    poll_flag();
    memset(pinned, 2, LENGTH);
    require_uploaded(1);
}

SCENARIO(flag_written_by_kernel) {
    upload();
    next_kernel_writes((void *)flag, 1, 1);
    raise_flag<<<1, 1, 0, stream>>>(flag);
    poll_flag();
    memset(pinned, 2, LENGTH);
    require_uploaded(1);
}

SCENARIO(downloaded_over_its_source) {
    upload();
    OK(cudaMemsetAsync(device, 2, LENGTH, stream));
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, stream));
    OK(cudaMemsetAsync((void *)flag, 1, 1, stream));
    poll_flag();
    require_uploaded(2);
}

SCENARIO(pageable_source_reused) {
    char *host = (char *)malloc(LENGTH);
    memset(host, 4, LENGTH);
    OK(cudaMemcpyAsync(device, host, LENGTH, UP, stream));
    memset(host, 5, LENGTH);
    free(host);
    require_uploaded(4);
}

SCENARIO(other_half_refilled) {
    OK(cudaMemcpyAsync(device + LENGTH - 100, pinned, 100, UP, stream));
    memset(pinned + 100, 2, LENGTH - 100);
    require_uploaded(1);
}
