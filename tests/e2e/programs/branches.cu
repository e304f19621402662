// Graphs whose branches touch the same bytes. In each twin an edge, or other bytes, make that safe.
#include "common.h"

#include <cstring>
#include <initializer_list>
#include <vector>

using Node = cudaGraphNode_t;
using After = std::initializer_list<Node>;

static cudaStream_t stream;
static cudaGraph_t graph;
static char *device, *in, *out;

__global__ void idle() {}
__global__ void scale(char *) {}
__global__ void sum(const char *) {}
__global__ void await(volatile char *) {}

void before_scenario() {
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMallocHost(&in, BYTES));
    OK(cudaMallocHost(&out, BYTES));
    memset(in, 1, BYTES);
}

void after_scenario() {
    OK(cudaFree(device));
    OK(cudaFreeHost(in));
    OK(cudaFreeHost(out));
}

static Node copy(After after, void *to, const void *from, size_t bytes = BYTES) {
    Node node;
    OK(cudaGraphAddMemcpyNode1D(&node, graph, after.begin(), after.size(), to, from, bytes,
                                cudaMemcpyDefault));
    return node;
}

static Node fill(After after, void *to, unsigned value, size_t width = BYTES, size_t rows = 1) {
    Node node;
    const cudaMemsetParams given = {to, 2 * width, value, 1, width, rows};
    OK(cudaGraphAddMemsetNode(&node, graph, after.begin(), after.size(), &given));
    return node;
}

template <typename Kernel> static Node run(After after, Kernel kernel, char *pointer = nullptr) {
    Node node;
    void *arguments[] = {&pointer};
    const cudaKernelNodeParams given = {(void *)kernel, 1, 1, 0, arguments, nullptr};
    OK(cudaGraphAddKernelNode(&node, graph, after.begin(), after.size(), &given));
    return node;
}

static Node join(const std::vector<Node> &after) {
    Node node;
    OK(cudaGraphAddEmptyNode(&node, graph, after.data(), after.size()));
    return node;
}

static Node call_host(After after) {
    Node node;
    const cudaHostNodeParams given = {[](void *) {}, nullptr};
    OK(cudaGraphAddHostNode(&node, graph, after.begin(), after.size(), &given));
    return node;
}

// A node that follows this one in the twin only.
static Node edge_from(Node node) {
    return fixed ? join({node}) : join({});
}

static cudaGraphExec_t instantiated() {
    cudaGraphExec_t exec;
    OK(cudaGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void launch(cudaGraphExec_t exec) {
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
}

SCENARIO(proven_in_capture) {
    cudaStream_t branch;
    cudaEvent_t event;
    OK(cudaStreamCreate(&branch));
    OK(cudaEventCreate(&event));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(event, stream));
    idle<<<1, 1, 0, stream>>>();
    OK(cudaMemcpyAsync(device, in, BYTES, UP, stream)); // @one
    if (fixed)
        OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(branch, event));
    OK(cudaMemcpyAsync(out, device, BYTES, DOWN, branch)); // @other
    OK(cudaEventRecord(event, branch));
    OK(cudaStreamWaitEvent(stream, event));
    idle<<<1, 1, 0, stream>>>();
    OK(cudaStreamEndCapture(stream, &graph));
    launch(instantiated()); // @here
}

SCENARIO(proven_memset_against_copy) {
    Node cleared = fill({}, device, 0);                          // @one
    Node last = copy({edge_from(cleared)}, device + 100, in, 8); // @other
    call_host({cleared, last});
    launch(instantiated()); // @here
}

SCENARIO(proven_other_value) {
    fill({}, device, 0);
    fill({}, device, pick(1, 0), 8);
    launch(instantiated());
}

SCENARIO(proven_other_source) {
    copy({}, device, in);
    copy({}, device + 8, in + pick(0, 8), 100);
    launch(instantiated());
}

SCENARIO(proven_rows_meet) {
    fill({}, device, 0, 100, 10);
    fill({}, device + pick(99, 100), 1, 100, 10);
    launch(instantiated());
}

SCENARIO(proven_in_host_memory) {
    Node uploaded = copy({}, device, in, 100);
    copy({edge_from(uploaded)}, in, device + 100, 100);
    launch(instantiated());
}

SCENARIO(proven_between_children) {
    cudaGraph_t upload = graph, download;
    Node first, second;
    copy({}, device, in); // @one
    OK(cudaGraphCreate(&graph, 0));
    download = graph;
    copy({}, out, device); // @other
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, upload));
    OK(cudaGraphAddChildGraphNode(&second, graph, &first, fixed, download));
    launch(instantiated()); // @here
}

SCENARIO(proven_after_node_is_set) {
    copy({}, device, in, 100); // @one
    Node node = copy({}, out, device + (fixed ? 0 : 100), 100);
    cudaGraphExec_t exec = instantiated();
    if (!fixed)
        launch(exec);
    char *from = device + pick(0, 100);
    OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, out, from, 100, DOWN)); // @other
    launch(exec);                                                             // @here
}

SCENARIO(proven_after_update) {
    copy({}, device, in, 100);
    copy({}, out, device + (fixed ? 0 : 100), 100);
    cudaGraphExec_t exec = instantiated();
    if (!fixed)
        launch(exec);
    OK(cudaGraphCreate(&graph, 0));
    copy({}, device, in, 100);
    copy({}, out, device + pick(0, 100), 100);
    cudaGraphExecUpdateResultInfo result;
    OK(cudaGraphExecUpdate(exec, graph, &result));
    launch(exec);
}

SCENARIO(proven_once_enabled) {
    copy({}, device, in);
    Node node = fill({}, device, 0);
    cudaGraphExec_t exec = instantiated();
    OK(cudaGraphNodeSetEnabled(exec, node, 0));
    launch(exec);
    OK(cudaGraphNodeSetEnabled(exec, node, !fixed));
    launch(exec);
}

// 100,000 nodes: rounds of 1,000 branches, each of which uploads a piece and downloads it.
SCENARIO(proven_in_large_graph) {
    Node round = fill({}, device, 0);
    for (int i = 0; i < 50; i++) {
        std::vector<Node> ends;
        for (size_t at = 0; at < BYTES; at += 4)
            ends.push_back(
                copy({copy({round}, device + at, in + at, 4)}, out + at, device + at, 4));
        if (i == 49 && !fixed)
            ends.pop_back();
        round = join(ends);
    }
    fill({round}, device, 0);
    launch(instantiated());
}

SCENARIO(suspected_kernel_may_wait_for_signal) {
    Node uploaded = copy({}, device, in);
    run({uploaded}, idle);
    copy({run({edge_from(uploaded)}, idle)}, out, device);
    launch(instantiated());
}

SCENARIO(suspected_kernel_may_poll_copy) {
    Node raised = fill({}, device, 1, 4);                          // @one
    fill({run({edge_from(raised)}, await, device)}, device, 0, 4); // @other
    launch(instantiated());
}

SCENARIO(suspected_kernel_against_upload) {
    copy({}, device, in, pick(BYTES, BYTES / 2)); // @one
    run({}, sum, device);                         // @other
    launch(instantiated());
}

SCENARIO(suspected_captured_kernel) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    scale<<<1, 1, 0, stream>>>(device); // @one
    OK(cudaStreamEndCapture(stream, &graph));
    fill({}, device, 0, pick(BYTES, 8)); // @other
    launch(instantiated());
}

SCENARIO(suspected_kernel_against_download) {
    copy({}, out, device);
    fixed ? run({}, sum, device) : run({}, scale, device);
    run({}, sum, device);
    launch(instantiated());
}

SCENARIO(unchecked_behind_host_function) {
    Node uploaded = copy({}, device, in);
    copy({call_host({edge_from(uploaded)})}, out, device);
    launch(instantiated());
}

SCENARIO(unchecked_after_change_to_unknown_node) {
    copy({}, device, in, 100);
    Node node = copy({}, out, device + 100, 100);
    cudaGraphExec_t exec = instantiated();
    OK(cudaGraphCreate(&graph, 0));
    copy({}, device, in, 100);
    copy({}, out, device + (fixed ? 100 : 0), 100);
    cudaGraphExecUpdateResultInfo result;
    OK(cudaGraphExecUpdate(exec, graph, &result));
    if (!fixed)
        OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, out, device + 100, 100, DOWN));
    launch(exec);
}

// Every pair of these has to be compared.
SCENARIO(unchecked_past_limit) {
    for (size_t i = pick(3000, 100); i--;)
        fill({}, device, 0);
    launch(instantiated());
}
