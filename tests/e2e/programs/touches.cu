// Host code that touches a buffer at "@here", while the work at "@also" is pending.
#include "busy.h"
#include "common.h"
#include "stand_ins.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr size_t COUNT = 4096, LENGTH = COUNT * sizeof(int);
constexpr int ARRIVED = 0x05050505;

__global__ void twice(const int *in, int *out) {
    out[threadIdx.x] = 2 * in[threadIdx.x];
}

static cudaStream_t stream, other;
static int *device, *pinned, *managed;
static volatile int sink;

void before_scenario() {
    device = (int *)device_scratch();
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaMallocHost(&pinned, LENGTH));
    OK(cudaMallocManaged(&managed, LENGTH));
    memset(pinned, 0, LENGTH);
    OK(cudaMemset(device, 5, LENGTH));
    busy<<<1, 1>>>(0); // loading a kernel may wait for the device
    twice<<<1, 1>>>(device, device + COUNT);
    OK(cudaLaunchHostFunc(
        0, [](void *) {}, nullptr));
    OK(cudaDeviceSynchronize());
}

void after_scenario() {
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
    OK(cudaStreamDestroy(stream));
    OK(cudaStreamDestroy(other));
}

static void occupy() {
    busy<<<1, 1, 0, stream>>>(pick(600000000, 20000000));
}

static void wait_if_fixed() {
    if (fixed)
        OK(cudaStreamSynchronize(stream));
}

static void download(int *to, size_t bytes) {
    occupy();
    OK(cudaMemcpyAsync(to, device, bytes, DOWN, stream));
}

SCENARIO(residual_read) {
    occupy();
    OK(cudaMemcpyAsync(pinned + 7, device, sizeof(int), DOWN, stream)); // @also
    wait_if_fixed();
    sink = *(volatile int *)(pinned + 7); // @here
}

SCENARIO(bytes_summed) {
    download(pinned, LENGTH);
    wait_if_fixed();
    for (size_t i = 0; i < LENGTH; i++)
        sink += ((volatile char *)pinned)[i]; // @here
}

SCENARIO(last_element_read) {
    download(pinned, LENGTH);
    wait_if_fixed();
    sink = ((volatile int *)pinned)[COUNT - 1]; // @here
}

SCENARIO(read_behind_a_large_copy) {
    constexpr size_t HALF = SCRATCH_BYTES / 2;
    static char *large;
    OK(cudaMallocHost(&large, SCRATCH_BYTES));
    download(pinned, LENGTH);
    OK(cudaMemcpyAsync(large, (char *)device + HALF, HALF, DOWN, stream));
    wait_if_fixed();
    sink = *(volatile int *)pinned; // @here
}

SCENARIO(destination_cleared) {
    download(pinned, LENGTH);
    wait_if_fixed();
    *(volatile int *)pinned = 9; // @here
}

SCENARIO(source_refilled) {
    occupy();
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream)); // @also
    wait_if_fixed();
    for (size_t i = 0; i < COUNT; i++)
        ((volatile int *)pinned)[i] = (int)i; // @here
}

SCENARIO(read_by_thread) {
    download(pinned, LENGTH);
    wait_if_fixed();
    std::thread([] { sink = *(volatile int *)pinned; }).join(); // @here
}

SCENARIO(read_by_host_function) {
    download(pinned, LENGTH);
    const auto read = [](void *) { sink = *(volatile int *)pinned; }; // @here
    OK(cudaLaunchHostFunc(fixed ? stream : other, read, nullptr));
    OK(cudaStreamSynchronize(other));
}

SCENARIO(libc_saves_middle) {
    FILE *file = tmpfile();
    download(pinned, LENGTH);
    wait_if_fixed();
    REQUIRE(fwrite(pinned + 100, 1, pick(8000, 8000), file) == 8000); // @here
    fclose(file);
}

SCENARIO(libc_copies_registered) {
    std::vector<int> counts(5 * COUNT), copy(COUNT);
    OK(cudaHostRegister(counts.data(), 5 * LENGTH, 0));
    download(counts.data(), 5 * LENGTH);
    wait_if_fixed();
    memcpy(copy.data(), counts.data() + 9, pick(LENGTH, LENGTH)); // @here
    sink = copy[pick(0, 0)];
    OK(cudaHostUnregister(counts.data()));
}

SCENARIO(middle_read) {
    download(pinned, LENGTH);
    wait_if_fixed();
    sink = ((volatile int *)pinned)[COUNT / 2]; // @here
}

SCENARIO(read_after_a_nap) {
    set_latency(1000);
    OK(cudaMemcpyAsync(pinned, device, LENGTH, DOWN, stream)); // @also
    usleep(100000);
    set_latency(1000000);
    wait_if_fixed();
    sink = *(volatile int *)pinned; // @here
}

SCENARIO(kernel_output_read) {
    occupy();
    twice<<<1, 256, 0, stream>>>(device, managed); // @also
    wait_if_fixed();
    sink = *(volatile int *)managed; // @here
}

SCENARIO(kernel_input_written) {
    occupy();
    twice<<<1, 256, 0, stream>>>(pinned, device); // @also
    wait_if_fixed();
    memset(pinned, 3, pick(LENGTH, LENGTH)); // @here
}

// The rest are correct.

SCENARIO(polls_slowly) {
    set_latency(30000);
    download(pinned, LENGTH);
    while (((volatile int *)pinned)[COUNT - 1] != ARRIVED)
        usleep(600000); // longer than a watchpoint usually lives
}

SCENARIO(polls_by_memcpy_and_query) {
    set_latency(30000);
    download(pinned, sizeof(int));
    for (int value = 0; memcpy(&value, pinned, pick(4, 4)), value != ARRIVED;)
        cudaStreamQuery(other);
}

SCENARIO(polls_while_another_thread_waits) {
    static std::atomic<bool> has_looked;
    download(pinned, sizeof(int));
    std::thread poller([] {
        while (*(volatile int *)pinned != ARRIVED) {
            has_looked = true;
            usleep(200000);
        }
        has_looked = true;
    });
    while (!has_looked) {
    }
    OK(cudaStreamSynchronize(stream));
    poller.join();
}

SCENARIO(polls_a_later_flag) {
    set_latency(30000);
    download(pinned, LENGTH / 2);
    OK(cudaMemcpyAsync(pinned + COUNT - 1, device, sizeof(int), DOWN, stream));
    while (((volatile int *)pinned)[COUNT - 1] != ARRIVED) {
    }
    REQUIRE(pinned[0] == ARRIVED && pinned[COUNT / 2 - 1] == ARRIVED);
}

SCENARIO(rewrites_the_same_bytes) {
    occupy();
    OK(cudaMemcpyAsync(device, pinned, LENGTH, UP, stream));
    *(volatile int *)pinned = 0;
    memset(pinned, 0, pick(LENGTH, LENGTH));
}

SCENARIO(works_beside_a_kernel) {
    occupy();
    twice<<<1, 256, 0, stream>>>(pinned, managed);
    memcpy(managed + 256, pinned, pick(1024, 1024));
    sink = *(volatile int *)pinned + ((volatile int *)managed)[256];
}

SCENARIO(earlier_host_function_reads) {
    occupy();
    OK(cudaLaunchHostFunc(
        stream, [](void *) { sink = *(volatile int *)managed; }, nullptr));
    twice<<<1, 256, 0, stream>>>(device, managed);
}
