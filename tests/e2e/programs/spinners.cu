// The host refills the source of an upload that is queued behind a kernel. In the variant "fixed"
// that kernel spins until a signal which comes after the refill. In "bug" it only runs long, and
// the same signal goes to memory that it does not know.
#include "common.h"
#include "tables.h"

#include <cstring>
#include <cuda.h>

constexpr size_t LENGTH = 4 * PAGE;
constexpr size_t MANY = 100000;

struct wide {
    void *others[40];
    unsigned *flag;
};

__device__ unsigned variable;

__device__ void spin(const volatile unsigned *flag, long long cycles) {
    for (long long start = clock64(); !*flag && clock64() - start < cycles;) {
    }
}

__global__ void spin_on(unsigned *flag, long long cycles) {
    spin(flag ? flag : &variable, cycles);
}

__global__ void spin_through(unsigned **table, size_t index, long long cycles) {
    spin(table[index], cycles);
}

__global__ void spin_on_member(wide holder, long long cycles) {
    spin(holder.flag, cycles);
}

__global__ void set(unsigned *flag) {
    *flag = 1;
}

__global__ void set_through(unsigned **table) {
    **table = 1;
}

static cudaStream_t work, control;
static char *device, *source;
static unsigned *flag, *signalled, *one, *mapped;
static long long cycles;

static unsigned **ready_table(size_t entries, unsigned *last) {
    unsigned **table = (unsigned **)new_table(entries, last);
    OK(cudaDeviceSynchronize());
    return table;
}

static unsigned *new_flag() {
    unsigned *word;
    OK(cudaMalloc(&word, sizeof *word));
    OK(cudaMemset(word, 0, sizeof *word));
    return word;
}

// Loading a kernel may wait for the device, so none may be loaded while one spins.
static void load_kernels() {
    unsigned *word = new_flag();
    set<<<1, 1>>>(word);
    set_through<<<1, 1>>>(ready_table(1, word));
}

void before_scenario() {
    device = (char *)device_scratch();
    cycles = pick(2000000000, 20000000000);
    OK(cudaStreamCreateWithFlags(&work, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&control, cudaStreamNonBlocking));
    OK(cudaMallocHost(&source, LENGTH));
    OK(cudaMallocHost(&one, sizeof *one));
    OK(cudaMallocHost(&mapped, sizeof *mapped));
    memset(source, 1, LENGTH);
    *one = 1;
    *mapped = 0;
    flag = new_flag();
    signalled = fixed ? flag : new_flag();
    load_kernels();
    OK(cudaDeviceSynchronize());
}

static void upload_and_refill() {
    OK(cudaMemcpyAsync(device, source, LENGTH, UP, work));
    memset(source, 2, LENGTH);
}

void after_scenario() {
    char last = 0;
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&last, device + LENGTH - 1, 1, DOWN));
    REQUIRE(last == 2);
}

static void hold_and_refill() {
    spin_on<<<1, 1, 0, work>>>(flag, cycles);
    upload_and_refill();
}

static void signal_by_copy() {
    OK(cudaMemcpyAsync(signalled, one, sizeof *one, UP, control));
}

SCENARIO(opened_by_memset) {
    hold_and_refill();
    OK(cudaMemsetAsync(signalled, 1, sizeof *flag, control));
}

SCENARIO(opened_by_blocking_copy) {
    hold_and_refill();
    OK(cudaMemcpy(signalled, one, sizeof *one, UP));
}

SCENARIO(opened_by_kernel) {
    hold_and_refill();
    set<<<1, 1, 0, control>>>(signalled);
}

SCENARIO(opened_by_kernel_through_table) {
    unsigned **table = ready_table(1, flag);
    hold_and_refill();
    if (fixed)
        set_through<<<1, 1, 0, control>>>(table);
}

SCENARIO(opened_by_value_write) {
    hold_and_refill();
    if (fixed)
        OK(cuStreamWriteValue32(control, (CUdeviceptr)flag, 1, 0));
}

SCENARIO(opened_by_copy_queued_earlier) {
    spin_on<<<1, 1, 0, work>>>(flag, cycles);
    if (fixed)
        OK(cuStreamWaitValue32(control, (CUdeviceptr)mapped, 1, CU_STREAM_WAIT_VALUE_EQ));
    signal_by_copy();
    upload_and_refill();
    REQUIRE(cudaStreamQuery(work) == cudaErrorNotReady);
    *(volatile unsigned *)mapped = 1;
}

SCENARIO(flag_in_variable) {
    if (fixed)
        OK(cudaGetSymbolAddress((void **)&signalled, variable));
    spin_on<<<1, 1, 0, work>>>(nullptr, cycles);
    upload_and_refill();
    signal_by_copy();
}

SCENARIO(flag_in_large_table) {
    spin_through<<<1, 1, 0, work>>>(ready_table(MANY, flag), MANY - 1, cycles);
    upload_and_refill();
    signal_by_copy();
}

SCENARIO(flag_in_host_memory_behind_table) {
    spin_through<<<1, 1, 0, work>>>(ready_table(MANY, fixed ? mapped : flag), MANY - 1, cycles);
    upload_and_refill();
    REQUIRE(cudaStreamQuery(work) == cudaErrorNotReady);
    *(volatile unsigned *)mapped = 1;
}

SCENARIO(flag_after_many_arguments) {
    wide holder;
    void *other = new_flag();
    for (void *&each : holder.others)
        each = other;
    holder.flag = flag;
    spin_on_member<<<1, 1, 0, work>>>(holder, cycles);
    upload_and_refill();
    signal_by_copy();
}

SCENARIO(kernel_in_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(work, cudaStreamCaptureModeGlobal));
    spin_on<<<1, 1, 0, work>>>(flag, cycles);
    OK(cudaStreamEndCapture(work, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, work));
    upload_and_refill();
    signal_by_copy();
}
