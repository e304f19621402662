// Races between streams. A name that starts with "suspect_" gives only a suspicion, and one that
// starts with "unknown_" or "correct_" is silent in both variants.
#include "common.h"
#include "stand_ins.h"

#include <cuda.h>
#include <thread>

constexpr int LENGTH = 4 * PAGE, ROW = 256, ROWS = LENGTH / ROW;
constexpr cudaMemcpyKind ANY = cudaMemcpyDefault;

static cudaStream_t first, second, third;
static cudaEvent_t event;
static char *device, *other, *pinned;

struct View {
    int length;
    char *bytes;
};
struct Large {
    char *words[40];
};

__global__ void linger() {
    for (long long start = clock64(); clock64() - start < 200000000;) {
    }
}
__global__ void reads(const char *) {}
__global__ void writes(char *) {}
__global__ void takes_view(View) {}
__global__ void takes_large(Large) {}
__global__ void takes_range(const char *, const char *) {}
__global__ void spins(volatile char *, char *) {}
__global__ void ncclDevKernel_stand_in() {}

void before_scenario() {
    reads<<<1, 1>>>(nullptr); // a first launch may wait for the device
    writes<<<1, 1>>>(nullptr);
    takes_view<<<1, 1>>>(View{});
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&third, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    OK(cudaMalloc(&device, LENGTH));
    OK(cudaMalloc(&other, LENGTH));
    OK(cudaMallocHost(&pinned, LENGTH));
    linger<<<1, 1, 0, first>>>();
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    for (cudaStream_t stream : {first, second, third})
        OK(cudaStreamDestroy(stream));
    OK(cudaEventDestroy(event));
    OK(cudaFree(device));
    OK(cudaFree(other));
    OK(cudaFreeHost(pinned));
}

static void order(cudaStream_t earlier, cudaStream_t later) {
    OK(cudaEventRecord(event, earlier));
    OK(cudaStreamWaitEvent(later, event));
}

static void order_in_twin() {
    if (fixed)
        order(first, second);
}

static void fill(cudaStream_t stream, int value) {
    OK(cudaMemsetAsync(device, value, LENGTH, stream));
}

static cudaGraphExec_t graph_that_copies() {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(third, cudaStreamCaptureModeGlobal));
    fill(third, 1);
    OK(cudaMemcpyAsync(other, device, LENGTH, ANY, third));
    OK(cudaStreamEndCapture(third, &graph));
    OK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

SCENARIO(download_overtakes_upload) {
    OK(cudaMemcpyAsync(device, pinned, PAGE, UP, first)); // @also
    reads<<<1, 1, 0, first>>>(other);
    order_in_twin();
    OK(cudaMemcpyAsync(pinned + PAGE, device, PAGE, DOWN, second)); // @here
}

SCENARIO(pinned_block_passed_on_early) {
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, first)); // @also
    order_in_twin();
    OK(cudaMemcpyAsync(other, pinned, LENGTH, UP, second)); // @here
}

SCENARIO(managed_block) {
    char *managed;
    OK(cudaMallocManaged(&managed, LENGTH));
    linger<<<1, 1, 0, first>>>();
    OK(cudaMemsetAsync(managed, 1, LENGTH, first)); // @also
    order_in_twin();
    OK(cudaMemcpyAsync(other, managed, LENGTH, ANY, second)); // @here
    OK(cudaFree(managed));
}

SCENARIO(columns_share_a_byte) {
    OK(cudaMemset2DAsync(device, ROW, 1, pick(101, 100), ROWS, first)); // @also
    OK(cudaMemset2DAsync(device + 100, ROW, 2, 100, ROWS, second));     // @here
}

SCENARIO(fills_differ) {
    OK(cudaMemsetAsync(device, 1, LENGTH, first));           // @also
    OK(cudaMemsetAsync(device, pick(2, 1), LENGTH, second)); // @here
}

SCENARIO(event_recorded_too_early) {
    OK(cudaEventRecord(event, third));
    OK(cudaMemsetAsync(device, 1, LENGTH, first)); // @also
    if (fixed)
        order(first, third), OK(cudaEventRecord(event, third));
    OK(cudaStreamWaitEvent(second, event));
    OK(cudaMemsetAsync(device, 2, LENGTH, second)); // @here
}

SCENARIO(event_never_recorded) {
    OK(cudaMemsetAsync(device, 1, LENGTH, first)); // @also
    if (fixed)
        OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event));
    OK(cudaMemsetAsync(device, 2, LENGTH, second)); // @here
}

SCENARIO(freed_in_another_stream) {
    char *block;
    OK(cudaMallocAsync(&block, LENGTH, second));
    order(second, first);
    OK(cudaMemsetAsync(block, 1, LENGTH, first)); // @also
    order_in_twin();
    OK(cudaFreeAsync(block, second)); // @here
}

SCENARIO(used_before_its_allocation) {
    char *block;
    OK(cudaMallocAsync(&block, LENGTH, first)); // @also
    order_in_twin();
    OK(cudaMemsetAsync(block, 1, LENGTH, second)); // @here
    OK(cudaFreeAsync(block, second));
}

SCENARIO(graph_overtakes_copy) {
    cudaGraphExec_t exec = graph_that_copies();
    linger<<<1, 1, 0, first>>>();
    OK(cudaMemsetAsync(other, 2, LENGTH, first)); // @also
    order_in_twin();
    OK(cudaGraphLaunch(exec, second)); // @here
}

SCENARIO(race_begins_late) {
    for (int step = 0; step < 100050; step++) {
        if (step >= 100000 && !fixed)
            linger<<<1, 1, 0, first>>>();
        OK(cudaMemcpyAsync(pinned, device, 64, DOWN, first)); // @also
        OK(cudaMemcpyAsync(pinned + 64, other, 64, DOWN, first));
        if (step < 100000 || fixed)
            order(first, second);
        OK(cudaMemsetAsync(device, 1, 64, second)); // @here
        OK(cudaDeviceSynchronize());
    }
}

SCENARIO(second_stream_comes_late) {
    for (int step = 0; step < 5002; step++) {
        if (step >= 5000)
            linger<<<1, 1, 0, first>>>();
        OK(cudaMemsetAsync(device, 1, 64, first)); // @also
        order_in_twin();
        if (step >= 5000)
            OK(cudaMemsetAsync(device, 2, 64, second)); // @here
        OK(cudaDeviceSynchronize());
    }
}

SCENARIO(suspect_copy_that_has_finished) {
    OK(cudaStreamSynchronize(first));
    set_latency(0);
    OK(cudaMemsetAsync(device, 1, LENGTH, first)); // @also
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    order_in_twin();
    OK(cudaMemsetAsync(device, 2, LENGTH, second)); // @here
}

SCENARIO(suspect_copy_behind_a_kernel) {
    OK(cudaMemsetAsync(device, 1, LENGTH, first)); // @also
    linger<<<1, 1, 0, third>>>();
    order(third, second);
    order_in_twin();
    OK(cudaMemsetAsync(device, 2, LENGTH, second)); // @here
}

SCENARIO(suspect_download_of_what_a_kernel_may_write) {
    if (fixed)
        reads<<<1, 1, 0, first>>>(device);
    else
        writes<<<1, 1, 0, first>>>(device);                    // @also
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, second)); // @here
}

SCENARIO(suspect_pointer_in_a_struct) {
    OK(cudaMemcpyAsync(device, pinned, pick(LENGTH, LENGTH - 1), UP, first)); // @also
    takes_view<<<1, 1, 0, second>>>(View{1, device + PAGE});                  // @here
}

SCENARIO(suspect_free_under_a_kernel) {
    char *block;
    OK(cudaMallocAsync(&block, LENGTH, first));
    reads<<<1, 1, 0, first>>>(block); // @also
    order_in_twin();
    OK(cudaFreeAsync(block, second)); // @here
}

SCENARIO(correct_arguments_that_say_nothing) {
    writes<<<1, 1, 0, first>>>(other);
    writes<<<1, 1, 0, second>>>(other);
    OK(cudaMemsetAsync(device + PAGE, 1, LENGTH - PAGE, first));
    takes_range<<<1, 1, 0, second>>>(device, device + PAGE);
    takes_large<<<1, 1, 0, second>>>(Large{{device + PAGE}});
}

SCENARIO(correct_launches_of_one_graph) {
    cudaGraphExec_t exec = graph_that_copies();
    OK(cudaGraphLaunch(exec, first));
    OK(cudaGraphLaunch(exec, second));
}

SCENARIO(correct_hand_off_between_threads) {
    std::thread([] {
        fill(first, 1);
        OK(cudaStreamSynchronize(first));
    }).join();
    fill(second, 2);
}

SCENARIO(correct_download_to_pageable_memory) {
    static char pageable[LENGTH];
    OK(cudaMemcpyAsync(pageable, device, LENGTH, DOWN, first));
    fill(second, 2);
}

SCENARIO(unknown_after_polling) {
    volatile char *last = pinned + LENGTH - 1;
    *last = 0;
    fill(first, 1);
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, first));
    while (!*last) {
    }
    fill(second, 2);
}

SCENARIO(unknown_behind_a_value) {
    OK(cudaMemsetAsync(other, 0, 4, second));
    OK(cudaStreamSynchronize(second));
    fill(first, 1);
    OK(cuStreamWriteValue32(first, (CUdeviceptr)other, 1, 0));
    OK(cuStreamWaitValue32(third, (CUdeviceptr)other, 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cudaStreamSynchronize(third));
    fill(second, 2);
}

SCENARIO(unknown_behind_a_collective) {
    fill(first, 1);
    ncclDevKernel_stand_in<<<1, 1, 0, first>>>();
    ncclDevKernel_stand_in<<<1, 1, 0, second>>>();
    fill(second, 2);
}

SCENARIO(unknown_beside_a_kernel_that_spins) {
    spins<<<1, 1, 0, first>>>(other, device);
    fill(second, 2);
}

SCENARIO(unknown_once_a_wait_is_forgotten) {
    fill(first, 1);
    order(first, second);
    for (int i = 0; i < 300; i++)
        order(third, second);
    fill(second, 2);
}

SCENARIO(unknown_graph_that_downloads_to_pageable) {
    static char result[ROW];
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(second, cudaStreamCaptureModeRelaxed));
    OK(cudaMemsetAsync(device, 1, ROW, second));
    OK(cudaMemcpyAsync(result, device, ROW, DOWN, second));
    OK(cudaStreamEndCapture(second, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, second));
    OK(cudaMemsetAsync(device, 0, LENGTH, third));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}
