/* Executable graphs. A launch queues the nodes in one stream, each after its dependencies. */
#include "sim/driver/capture.h"
#include "sim/driver/graph.h"
#include "sim/driver/stream.h"
#include "sim/driver/transfer.h"

struct CUgraphExec_st {
    enum cg_sim_tag tag;
    CUgraph graph;
    struct cg_sim_mark last_launch;
    uint64_t original_id;
};

/* The ids of the graphs that allocate and have an executable. */
static struct cg_sim_list taken;

CUgraph cg_sim_exec_graph(CUgraphExec exec) {
    return cg_sim_is(exec, CG_SIM_TAG_EXEC) ? exec->graph : NULL;
}

static CUresult instantiate(CUgraphExec *out, CUgraph graph) {
    if (!out || !cg_sim_is(graph, CG_SIM_TAG_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    if (cg_sim_list_has(&taken, (void *)graph->id))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (graph->allocates)
        cg_sim_list_add(&taken, (void *)graph->id);
    *out = cg_sim_new(sizeof **out);
    **out = (struct CUgraphExec_st){
        .tag = CG_SIM_TAG_EXEC, .original_id = graph->id, .graph = cg_sim_graph_clone(graph)};
    return CUDA_SUCCESS;
}

static CUresult instantiate_with(CUgraphExec *out, CUgraph graph,
                                 CUDA_GRAPH_INSTANTIATE_PARAMS *options) {
    if (!options)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = instantiate(out, graph);
    options->hErrNode_out = NULL;
    options->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

static CUresult destroy(CUgraphExec exec) {
    if (!cg_sim_exec_graph(exec))
        return CUDA_ERROR_INVALID_VALUE;
    cg_sim_list_remove(&taken, (void *)exec->original_id);
    cg_sim_mark_set(&exec->last_launch, NULL);
    cg_sim_graph_destroy(exec->graph);
    cg_sim_delete(exec);
    return CUDA_SUCCESS;
}

/* Moves `download` behind each copy to pageable memory. */
static void queue_nodes(const struct cg_sim_list *nodes, CUstream stream, uint64_t stamp,
                        struct cg_sim_mark *download) {
    for (size_t i = 0; i < nodes->count; i++) {
        CUgraphNode node = nodes->items[i];
        if (node->visit == stamp)
            continue;
        node->visit = stamp;
        queue_nodes(&node->dependencies, stream, stamp, download);
        struct cg_sim_work work = node->work;
        if (node->disabled)
            continue;
        if (work.kind == CG_SIM_WORK_KERNEL)
            cg_sim_launch_take_effect(&work.launch);
        if (work.kind == CG_SIM_WORK_GRAPH)
            queue_nodes(&work.graph->nodes, stream, stamp, download);
        else if (work.kind == CG_SIM_WORK_RECORD_EVENT)
            cg_sim_event_record(work.event, stream, 0);
        else if (work.kind == CG_SIM_WORK_WAIT_EVENT)
            cg_sim_event_await(work.event, stream, 0);
        else
            cg_sim_queue_push(stream, &work);
        if (work.kind == CG_SIM_WORK_COPY && work.copy.to.memory == CG_SIM_SIDE_PAGEABLE &&
            !cg_sim_side_is_host(&work.copy.from))
            cg_sim_mark_set(download, stream);
    }
}

static CUresult launch(CUgraphExec exec, CUstream stream) {
    if (!cg_sim_exec_graph(exec))
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (stream->capture)
        return cg_sim_capture_ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cg_sim_queue_push_wait(stream, exec->last_launch);
    struct cg_sim_mark download = {0};
    queue_nodes(&exec->graph->nodes, stream, cg_sim_new_id(), &download);
    cg_sim_mark_set(&exec->last_launch, stream);
    /* As on driver 580, the call returns only when those are done. */
    CUresult result = download.stream ? cg_sim_mark_wait(download) : CUDA_SUCCESS;
    cg_sim_mark_set(&download, NULL);
    return result;
}

static CUgraphExecUpdateResult compare(CUgraph old, CUgraph fresh, CUgraphNode *at_fault) {
    if (old->nodes.count != fresh->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < fresh->nodes.count; i++) {
        CUgraphNode before = old->nodes.items[i], after = fresh->nodes.items[i];
        *at_fault = after;
        if (before->work.kind != after->work.kind)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (before->dependencies.count != after->dependencies.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t k = 0; k < after->dependencies.count; k++)
            if (((CUgraphNode)before->dependencies.items[k])->index !=
                ((CUgraphNode)after->dependencies.items[k])->index)
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    }
    *at_fault = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static CUresult update(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info) {
    if (!cg_sim_exec_graph(exec) || !cg_sim_is(graph, CG_SIM_TAG_GRAPH) || !info)
        return CUDA_ERROR_INVALID_VALUE;
    *info = (CUgraphExecUpdateResultInfo){0};
    info->result = compare(exec->graph, graph, &info->errorNode);
    if (info->result)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    for (size_t i = 0; i < graph->nodes.count; i++)
        cg_sim_node_set(exec->graph->nodes.items[i], &((CUgraphNode)graph->nodes.items[i])->work);
    return CUDA_SUCCESS;
}

static CUresult access_enabled(CUgraphExec exec, CUgraphNode original, unsigned *enabled,
                               bool set) {
    CUgraphNode node = cg_sim_graph_counterpart(cg_sim_exec_graph(exec), original);
    if (!node || !enabled || node->work.kind > CG_SIM_WORK_MEMSET)
        return CUDA_ERROR_INVALID_VALUE;
    if (set)
        node->disabled = !*enabled;
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}

CG_SIM_ENTRY(cuGraphInstantiateWithFlags,
             (CUgraphExec * out, CUgraph graph, unsigned long long flags), (void)flags,
             instantiate(out, graph));
CG_SIM_TWINS(cuGraphInstantiateWithParams, _ptsz,
             (CUgraphExec * out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *options),
             instantiate_with(out, graph, options));
CG_SIM_TWINS(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream), launch(exec, stream));
CG_SIM_TWINS(cuGraphUpload, _ptsz, (CUgraphExec exec, CUstream stream),
             cg_sim_exec_graph(exec) ? cg_sim_stream_use(&stream) : CUDA_ERROR_INVALID_VALUE);
CG_SIM_FREE_ENTRY(cuGraphExecDestroy, (CUgraphExec exec), destroy(exec));
CG_SIM_FREE_ENTRY(cuGraphExecUpdate_v2,
                  (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info),
                  update(exec, graph, info));
CG_SIM_FREE_ENTRY(cuGraphNodeSetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned enabled),
                  access_enabled(exec, node, &enabled, true));
CG_SIM_FREE_ENTRY(cuGraphNodeGetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned *enabled),
                  access_enabled(exec, node, enabled, false));
