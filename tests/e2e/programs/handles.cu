// Streams, events and graphs that are destroyed, lost, or of another device.
#include "common.h"

#include <vector>

__global__ void idle() {}

SCENARIO(destroyed_stream) {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream)); // @created
    if (!fixed)
        OK(cudaStreamDestroy(stream));  // @destroyed
    TRY(cudaStreamSynchronize(stream)); // @here
}

SCENARIO(destroyed_event_twice) {
    cudaEvent_t event;
    OK(cudaEventCreate(&event)); // @created
    if (!fixed)
        OK(cudaEventDestroy(event)); // @destroyed
    TRY(cudaEventDestroy(event));    // @here
}

SCENARIO(destroyed_graph) {
    cudaGraph_t graph, clone;
    OK(cudaGraphCreate(&graph, 0)); // @created
    if (!fixed)
        OK(cudaGraphDestroy(graph));    // @destroyed
    TRY(cudaGraphClone(&clone, graph)); // @here
}

SCENARIO(destroyed_executable_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphInstantiateWithFlags(&exec, graph, 0)); // @created
    OK(cudaGraphDestroy(graph));
    if (!fixed)
        OK(cudaGraphExecDestroy(exec)); // @destroyed
    TRY(cudaGraphLaunch(exec, 0));      // @here
}

SCENARIO(lost_events) {
    static std::vector<cudaEvent_t> pool;
    for (int step = 0; step < 1000; step++) {
        cudaEvent_t event;
        OK(cudaEventCreate(&event)); // @here
        OK(cudaEventRecord(event, 0));
        OK(cudaEventSynchronize(event));
        if (fixed)
            pool.push_back(event);
    }
    for (cudaEvent_t event : pool)
        OK(cudaEventQuery(event));
}

// The driver makes a child graph unseen, perhaps where a destroyed one was.
SCENARIO(reused_values) {
    for (int step = 0; step < 3000; step++) {
        cudaGraph_t parent, model, child, clone;
        cudaGraphNode_t node;
        OK(cudaGraphCreate(&parent, 0));
        OK(cudaGraphCreate(&model, 0));
        OK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, model));
        OK(cudaGraphChildGraphNodeGetGraph(node, &child));
        OK(cudaGraphClone(&clone, child));
        OK(cudaGraphDestroy(parent));
        OK(cudaGraphDestroy(model));
        OK(cudaGraphDestroy(clone));
    }
}

static cudaStream_t stream_of_second_device() {
    cudaStream_t stream;
    OK(cudaSetDevice(1));
    OK(cudaStreamCreate(&stream));
    OK(cudaSetDevice(fixed));
    return stream;
}

SCENARIO(foreign_event) {
    cudaStream_t stream = stream_of_second_device();
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaStreamWaitEvent(stream, event));
    TRY(cudaEventRecord(event, stream));
}

SCENARIO(foreign_launch) {
    cudaStream_t stream = stream_of_second_device();
    idle<<<1, 1, 0, stream>>>();
    TRY(cudaGetLastError());
}
