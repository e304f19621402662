// The ways in which the address of a host block reaches a kernel. In the variant "bug" the kernel
// overruns the block; in "fixed" it fills the block ahead of an upload; in "host" it is given
// another block, and the host overruns this one meanwhile.
#include "busy.h"
#include "common.h"
#include "stand_ins.h"
#include "tables.h"

#include <cstring>
#include <vector>

constexpr size_t MANY = 100000; // entries, far more than are searched as they pass
constexpr int CLEAN_STEPS = 100;

struct __attribute__((packed)) packed {
    char tag;
    char *bytes;
};

struct wide {
    void *others[100];
    char *bytes;
};

__device__ char *in_variable;
__managed__ char *in_managed_variable;

__device__ void paint(char *bytes, size_t count) {
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        bytes[i] = 7;
}

__global__ void directly(char *bytes, size_t count) {
    paint(bytes, count);
}

__global__ void through_tables(void **table, size_t index, int depth, size_t count) {
    void *found = table[index];
    while (--depth)
        found = *(void **)found;
    paint((char *)found, count);
}

template <class Holder> __global__ void through_struct(Holder holder, size_t count) {
    paint(holder.bytes, count);
}

__global__ void through_variable(bool is_managed, size_t count) {
    paint(is_managed ? in_managed_variable : in_variable, count);
}

static cudaStream_t stream;
static char *device, *block, *decoy, *given;
static bool is_registered;

void before_scenario() {
    device = (char *)device_scratch();
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMallocHost(&block, BYTES));
    OK(cudaMallocHost(&decoy, BYTES));
    memset(block, 1, BYTES);
    given = is_variant("host") ? decoy : block;
    is_registered = false;
    busy<<<1, 1>>>(0); // loading a kernel may wait for the device
    OK(cudaDeviceSynchronize());
}

// The bytes that the next kernel is to write.
static size_t planned() {
    size_t count = is_variant("bug") ? BYTES + 8 : BYTES;
    OK(cudaDeviceSynchronize());
    next_kernel_writes(given, 7, count);
    return count;
}

static void upload_behind_kernel() {
    cudaEvent_t painted;
    char last = 0;
    OK(cudaEventCreate(&painted));
    OK(cudaEventRecord(painted, stream));
    busy<<<1, 1, 0, stream>>>(20000000);
    OK(cudaMemcpyAsync(device, block, BYTES, UP, stream));
    OK(cudaEventSynchronize(painted));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(&last, device + BYTES - 1, 1, DOWN));
    REQUIRE(last == 7);
    OK(cudaEventDestroy(painted));
}

static void follow_kernel() {
    if (fixed)
        upload_behind_kernel();
    if (is_variant("host"))
        block[BYTES] = 7;
}

void after_scenario() {
    if (!block)
        return;
    OK(is_registered ? cudaHostUnregister(block) : cudaFreeHost(block));
    if (is_registered)
        free(block);
    OK(cudaFreeHost(decoy));
    OK(cudaStreamDestroy(stream));
}

static void launch_with(void **table, size_t entries, int depth = 1) {
    through_tables<<<1, 64, 0, stream>>>(table, entries - 1, depth, planned());
    follow_kernel();
}

SCENARIO(large_table) {
    launch_with(new_table(MANY, given), MANY);
}

SCENARIO(small_table_freed_first) {
    void **table = new_table(1, given);
    launch_with(table, 1);
    OK(cudaFree(table));
}

SCENARIO(lost_table_freed_first) {
    void **table = new_table(MANY, given);
    launch_with(table, MANY);
    OK(cudaFree(table));
}

SCENARIO(lost_table_of_ending_context) {
    launch_with(new_table(MANY, given), MANY);
    if (fixed)
        return;
    busy<<<1, 1>>>(0); // so that the wait leaves the GPU busy, for all that cuguard knows
    OK(cudaStreamSynchronize(stream));
    OK(cudaDeviceReset());
    block = nullptr;
}

SCENARIO(table_uploaded_at_each_step) {
    constexpr size_t ENTRIES = 200;
    void **table = new_table(ENTRIES, nullptr);
    std::vector<void *> contents(ENTRIES, device);
    for (int step = 0; step <= CLEAN_STEPS + 1; step++) {
        contents.back() = step == CLEAN_STEPS ? given : device;
        OK(cudaMemcpyAsync(table, contents.data(), ENTRIES * sizeof *table, UP, stream));
        if (step == CLEAN_STEPS)
            launch_with(table, ENTRIES);
    }
}

SCENARIO(chain_of_mapped_tables) {
    void **inner, **outer;
    OK(cudaMallocHost(&inner, sizeof *inner));
    OK(cudaMallocHost(&outer, sizeof *outer));
    *inner = given;
    *outer = inner;
    launch_with(new_table(MANY, outer), MANY, 3);
}

SCENARIO(managed_table) {
    void **table;
    OK(cudaMallocManaged(&table, sizeof *table));
    *table = given;
    launch_with(table, 1);
}

SCENARIO(table_copied_from_managed_memory) {
    void **original, **table;
    OK(cudaMallocManaged(&original, sizeof *original));
    OK(cudaMalloc(&table, sizeof *table));
    *original = given;
    OK(cudaMemcpy(table, original, sizeof *table, cudaMemcpyDefault));
    launch_with(table, 1);
}

SCENARIO(device_variable) {
    OK(cudaMemcpyToSymbol(in_variable, &given, sizeof given));
    through_variable<<<1, 64, 0, stream>>>(false, planned());
    follow_kernel();
}

SCENARIO(managed_variable) {
    in_managed_variable = given;
    through_variable<<<1, 64, 0, stream>>>(true, planned());
    follow_kernel();
}

SCENARIO(packed_struct_late) {
    for (int step = 0; step <= CLEAN_STEPS; step++) {
        bool is_last = step == CLEAN_STEPS;
        size_t count = is_last ? planned() : 0;
        through_struct<<<1, 64, 0, stream>>>(packed{0, is_last ? given : device}, count);
    }
    follow_kernel();
}

SCENARIO(end_of_wide_struct) {
    wide holder;
    for (void *&other : holder.others)
        other = device;
    holder.bytes = given;
    through_struct<<<1, 64, 0, stream>>>(holder, planned());
    follow_kernel();
}

SCENARIO(changed_graph) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    char *bytes = device;
    size_t count = 0;
    void *arguments[] = {&bytes, &count};
    const cudaKernelNodeParams kernel = {(void *)directly, 1, 64, 0, arguments, nullptr};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    bytes = given;
    count = planned();
    OK(cudaGraphExecKernelNodeSetParams(exec, node, &kernel));
    OK(cudaGraphLaunch(exec, stream));
    follow_kernel();
}

SCENARIO(registered_heap_block) {
    OK(cudaFreeHost(block));
    block = (char *)calloc(BYTES, 1);
    is_registered = true;
    OK(cudaHostRegister(block, BYTES, cudaHostRegisterDefault));
    given = is_variant("host") ? decoy : block;
    launch_with(new_table(MANY, given), MANY);
}

SCENARIO(kernel_in_destroyed_stream) {
    void **table = new_table(1, given);
    launch_with(table, 1);
    OK(cudaStreamDestroy(stream));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    busy<<<1, 1, 0, stream>>>(0);
    OK(cudaStreamSynchronize(stream));
}
