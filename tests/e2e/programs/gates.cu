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

static void poll_flag() {
    set_latency(1000);
    while (!*flag) {
    }
    set_latency(1000000);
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

// Each of these records anew an event that was over, behind a host function that fills the source.
// So an upload that waits for the event is behind that function.
static cudaStream_t producer;
static cudaEvent_t filled;

static void fill_slowly(void *) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    memset(pinned, 2, LENGTH);
}

static void begin_producing() {
    OK(cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking));
    OK(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming));
    OK(cudaEventRecord(filled, stream));
    OK(cudaLaunchHostFunc(producer, fill_slowly, nullptr));
}

static void upload_product() {
    upload();
    OK(cudaStreamSynchronize(producer));
    require_uploaded(2);
    OK(cudaStreamDestroy(producer));
    OK(cudaEventDestroy(filled));
}

static void upload_after_event() {
    OK(cudaStreamWaitEvent(stream, filled));
    upload_product();
}

static cudaGraph_t graph_that_records(cudaEvent_t event, cudaGraphNode_t *node) {
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddEventRecordNode(node, graph, nullptr, 0, event));
    return graph;
}

SCENARIO(event_recorded_by_child_graph) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    begin_producing();
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, graph_that_records(filled, &node)));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, producer));
    upload_after_event();
}

SCENARIO(event_set_in_executable_graph) {
    cudaEvent_t other;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    begin_producing();
    OK(cudaEventCreateWithFlags(&other, cudaEventDisableTiming));
    OK(cudaGraphInstantiate(&exec, graph_that_records(other, &node), 0));
    OK(cudaGraphExecEventRecordNodeSetEvent(exec, node, filled));
    OK(cudaGraphLaunch(exec, producer));
    upload_after_event();
}

#if CUDA_VERSION >= 12050
static CUcontext current_context() {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

SCENARIO(event_recorded_by_context) {
    begin_producing();
    OK(cuCtxRecordEvent(current_context(), filled));
    upload_after_event();
}

SCENARIO(event_awaited_by_context) {
    begin_producing();
    OK(cudaEventRecord(filled, producer));
    OK(cuCtxWaitEvent(current_context(), filled));
    fill<<<1, 128, 0, stream>>>(device, 0); // driver 580 holds back kernels, and not copies
    upload_product();
}

SCENARIO(event_recorded_by_launch) {
    begin_producing();
    cudaLaunchAttribute attribute = {cudaLaunchAttributeLaunchCompletionEvent};
    attribute.val.launchCompletionEvent.event = filled;
    const cudaLaunchConfig_t config = {1, 128, 0, producer, &attribute, 1};
    OK(cudaLaunchKernelEx(&config, fill, device + LENGTH, (char)0));
    upload_after_event();
}
#endif

SCENARIO(gate_in_destroyed_stream) {
    cudaStream_t doomed;
    cudaEvent_t passed;
    OK(cudaStreamCreateWithFlags(&doomed, cudaStreamNonBlocking));
    OK(cudaEventCreate(&passed));
    OK(cuStreamWaitValue32(doomed, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cudaEventRecord(passed, doomed));
    OK(cudaStreamDestroy(doomed));
    OK(cudaStreamWaitEvent(stream, passed));
    fill_behind_gate();
    *flag = 1;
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
