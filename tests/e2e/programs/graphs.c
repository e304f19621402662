/* Graphs that replay a copy of a host buffer that is gone or too short. */
#include "common.h"

#include <pthread.h>
#include <string.h>

static cudaStream_t stream;
static void *device;

void before_scenario(void) {
    device = device_scratch();
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

void after_scenario(void) {
    OK(cudaStreamSynchronize(stream));
    OK(cudaStreamDestroy(stream));
}

static void *pinned(size_t bytes) {
    void *block = NULL;
    OK(cudaMallocHost(&block, bytes));
    return memset(block, 1, bytes);
}

static cudaGraph_t captured_upload(const void *host) {
    cudaGraph_t graph = NULL;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(device, host, BYTES, UP, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraph_t built_upload(const void *host, cudaGraphNode_t *node) {
    cudaGraph_t graph = NULL;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemcpyNode1D(node, graph, NULL, 0, device, host, BYTES, UP));
    return graph;
}

/* Also runs it once, while all is well. */
static cudaGraphExec_t instantiated(cudaGraph_t graph) {
    cudaGraphExec_t exec = NULL;
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    return exec;
}

/* Frees the block that the graph uses, or in the twin the one that it does not. */
static void free_one(void *used, void *unused) {
    OK(cudaFreeHost(fixed ? unused : used));
}

SCENARIO(captured_then_freed) {
    void *host = pinned(BYTES);
    cudaGraph_t graph = captured_upload(host); // @recorded
    cudaGraphExec_t exec = instantiated(graph);
    OK(cudaGraphDestroy(graph));
    free_one(host, pinned(BYTES));
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

SCENARIO(node_then_freed) {
    void *host = pinned(BYTES);
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t exec = instantiated(built_upload(host, &node)); // @recorded
    free_one(host, pinned(BYTES));
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

SCENARIO(pageable_node_then_freed) {
    void *host = calloc(1, BYTES);
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t exec = instantiated(built_upload(host, &node)); // @recorded
    if (!fixed)
        free(host);
    TRY(cudaGraphLaunch(exec, stream)); // @here
    OK(cudaStreamSynchronize(stream));
    if (fixed)
        free(host);
}

SCENARIO(child_then_freed) {
    void *host = pinned(BYTES);
    cudaGraph_t parent = NULL, clone = NULL;
    cudaGraphNode_t node = NULL;
    OK(cudaGraphCreate(&parent, 0));
    OK(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, captured_upload(host)));
    OK(cudaGraphClone(&clone, parent));
    cudaGraphExec_t exec = instantiated(clone);
    free_one(host, pinned(BYTES));
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

SCENARIO(node_set_then_freed) {
    void *old = pinned(BYTES), *host = pinned(BYTES);
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t exec = instantiated(built_upload(old, &node));
    OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, device, host, BYTES, UP)); // @recorded
    free_one(host, old);
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

SCENARIO(updated_then_freed) {
    void *old = pinned(BYTES), *host = pinned(BYTES);
    cudaGraphExec_t exec = instantiated(captured_upload(old));
    cudaGraphExecUpdateResultInfo result;
    OK(cudaGraphExecUpdate(exec, captured_upload(host), &result)); // @recorded
    free_one(host, old);
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

SCENARIO(enabled_again_after_free) {
    void *host = pinned(BYTES);
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t exec = instantiated(built_upload(host, &node));
    OK(cudaGraphNodeSetEnabled(exec, node, 0));
    if (!fixed)
        OK(cudaGraphNodeSetEnabled(exec, node, 1));
    OK(cudaFreeHost(host));
    TRY(cudaGraphLaunch(exec, stream)); // @here
}

/* These may be stopped when the range is recorded, or at the launch. */
SCENARIO(captured_too_short) {
    instantiated(captured_upload(pinned(pick(BYTES - 24, BYTES))));
}

SCENARIO(node_too_short) {
    cudaGraphNode_t node = NULL;
    instantiated(built_upload(pinned(pick(BYTES - 24, BYTES)), &node));
}

SCENARIO(node_set_too_short) {
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t exec = instantiated(built_upload(pinned(BYTES), &node));
    void *host = pinned(pick(BYTES - 24, BYTES));
    OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, device, host, BYTES, UP));
    OK(cudaGraphLaunch(exec, stream));
}

/* A captured copy reads nothing until the launch. */
SCENARIO(filled_after_capture) {
    char *host = pinned(BYTES), last = 0;
    cudaGraph_t graph = captured_upload(host);
    memset(host, 2, BYTES);
    instantiated(graph);
    OK(cudaMemcpy(&last, (char *)device + BYTES - 1, 1, DOWN));
    REQUIRE(last == 2);
}

struct side_work {
    cudaStream_t stream;
    void *host;
};

/* Only calls that are legal during another thread's global capture. */
static void *work_beside_capture(void *argument) {
    const struct side_work *work = argument;
    for (int i = 0; i < 300; i++) {
        OK(cudaMemcpyAsync((char *)device + PAGE, work->host, BYTES, UP, work->stream));
        OK(cudaMemsetAsync((char *)device + PAGE, 0, BYTES, work->stream));
    }
    return NULL;
}

SCENARIO(capture_beside_another_thread) {
    struct side_work work = {.host = pinned(BYTES)};
    void *host = pinned(BYTES);
    cudaGraph_t graph = NULL;
    pthread_t thread;
    OK(cudaStreamCreateWithFlags(&work.stream, cudaStreamNonBlocking));
    OK(cudaMemcpyAsync((char *)device + PAGE, work.host, BYTES, UP, work.stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(device, host, BYTES, UP, stream));
    OK(pthread_create(&thread, NULL, work_beside_capture, &work));
    OK(pthread_join(thread, NULL));
    OK(cudaStreamEndCapture(stream, &graph));
    instantiated(graph);
    OK(cudaStreamSynchronize(work.stream));
}
