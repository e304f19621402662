#include "sim/driver/graph.h"
#include "sim/driver/block.h"
#include "sim/driver/library.h"
#include <string.h>

CUgraph cg_sim_graph_create(void) {
    CUgraph graph = cg_sim_new(sizeof *graph);
    graph->tag = CG_SIM_TAG_GRAPH;
    graph->id = cg_sim_new_id();
    return graph;
}

static struct cg_sim_work owned_copy(const struct cg_sim_work *work) {
    struct cg_sim_work copy = *work;
    if (work->kind == CG_SIM_WORK_GRAPH)
        copy.graph = cg_sim_graph_clone(work->graph);
    if (work->kind == CG_SIM_WORK_KERNEL) {
        copy.launch.given.kernelParams = cg_sim_kernel_copy_arguments(&work->launch.given);
        copy.launch.given.extra = NULL;
    }
    return copy;
}

static void disown(const struct cg_sim_work *work) {
    if (work->kind == CG_SIM_WORK_GRAPH)
        cg_sim_graph_destroy(work->graph);
    if (work->kind == CG_SIM_WORK_KERNEL)
        cg_sim_delete(work->launch.given.kernelParams);
}

static CUgraphNode append(CUgraph graph, const struct cg_sim_work *work) {
    struct cg_sim_work copy = owned_copy(work);
    CUgraphNode node = cg_sim_new(sizeof *node);
    *node = (struct CUgraphNode_st){.tag = CG_SIM_TAG_NODE,
                                    .graph = graph,
                                    .index = graph->nodes.count,
                                    .id = cg_sim_new_id(),
                                    .work = copy};
    cg_sim_list_add(&graph->nodes, node);
    graph->allocates |= work->kind == CG_SIM_WORK_ALLOCATE;
    return node;
}

CUgraph cg_sim_graph_clone(CUgraph graph) {
    CUgraph clone = cg_sim_graph_create();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        append(clone, &node->work)->original_id = node->id;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i], copy = clone->nodes.items[i];
        for (size_t k = 0; k < node->dependencies.count; k++) {
            CUgraphNode dependency = node->dependencies.items[k];
            cg_sim_list_add(&copy->dependencies, clone->nodes.items[dependency->index]);
        }
    }
    return clone;
}

void cg_sim_graph_destroy(CUgraph graph) {
    if (!graph)
        return;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        disown(&node->work);
        cg_sim_list_clear(&node->dependencies);
        cg_sim_delete(node);
    }
    cg_sim_list_clear(&graph->nodes);
    cg_sim_delete(graph);
}

static bool is_graph(CUgraph graph) {
    return cg_sim_is(graph, CG_SIM_TAG_GRAPH);
}

static bool is_node_of(CUgraphNode node, CUgraph graph) {
    return cg_sim_is(node, CG_SIM_TAG_NODE) && node->graph == graph;
}

static bool is_kind(CUgraphNode node, enum cg_sim_work_kind kind) {
    return cg_sim_is(node, CG_SIM_TAG_NODE) && node->work.kind == kind;
}

CUresult cg_sim_graph_add(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                          size_t count, const struct cg_sim_work *work) {
    if (!out || !is_graph(graph) || (count && !dependencies))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (!is_node_of(dependencies[i], graph))
            return CUDA_ERROR_INVALID_VALUE;
    CUgraphNode node = append(graph, work);
    for (size_t i = 0; i < count; i++)
        cg_sim_list_add(&node->dependencies, dependencies[i]);
    *out = node;
    return CUDA_SUCCESS;
}

CUgraphNode cg_sim_graph_counterpart(CUgraph clone, CUgraphNode original) {
    if (!is_graph(clone) || !cg_sim_is(original, CG_SIM_TAG_NODE) ||
        original->index >= clone->nodes.count)
        return NULL;
    CUgraphNode node = clone->nodes.items[original->index];
    return node->original_id == original->id ? node : NULL;
}

CUresult cg_sim_node_set(CUgraphNode node, const struct cg_sim_work *work) {
    if (!is_kind(node, work->kind))
        return CUDA_ERROR_INVALID_VALUE;
    struct cg_sim_work copy = owned_copy(work);
    disown(&node->work);
    node->work = copy;
    return CUDA_SUCCESS;
}

static CUresult get_nodes(CUgraph graph, CUgraphNode *out, size_t *count) {
    if (!is_graph(graph) || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; out && i < *count; i++)
        out[i] = i < graph->nodes.count ? graph->nodes.items[i] : NULL;
    if (!out || *count > graph->nodes.count)
        *count = graph->nodes.count;
    return CUDA_SUCCESS;
}

/* Edges keep no data here, so `data` gets the default, eight zero bytes. */
static CUresult get_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, void *data,
                          size_t *count) {
    if (!is_graph(graph) || !count || !from != !to || (data && !from))
        return CUDA_ERROR_INVALID_VALUE;
    size_t room = from ? *count : 0, found = 0;
    for (size_t i = 0; i < room; i++)
        from[i] = to[i] = NULL;
    if (data)
        memset(data, 0, room * sizeof(uint64_t));
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t k = 0; k < node->dependencies.count; k++, found++) {
            if (found < room) {
                from[found] = node->dependencies.items[k];
                to[found] = node;
            }
        }
    }
    if (!from || room > found)
        *count = found;
    return CUDA_SUCCESS;
}

static CUresult add_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!from || !to || !is_node_of(from[i], graph) || !is_node_of(to[i], graph) ||
            from[i] == to[i] || cg_sim_list_has(&to[i]->dependencies, from[i]))
            return CUDA_ERROR_INVALID_VALUE;
        cg_sim_list_add(&to[i]->dependencies, from[i]);
    }
    return CUDA_SUCCESS;
}

static CUresult clone_graph(CUgraph *out, CUgraph graph) {
    if (!is_graph(graph))
        return CUDA_ERROR_INVALID_VALUE;
    return graph->allocates ? CUDA_ERROR_NOT_SUPPORTED
                            : CG_SIM_GIVE(out, cg_sim_graph_clone(graph));
}

static CUresult work_allocation(struct cg_sim_work *work, CUDA_MEM_ALLOC_NODE_PARAMS *given) {
    struct cg_sim_block *block;
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    CG_SIM_TRY(cg_sim_block_create(CG_SIM_DEVICE, CG_SIM_OF_GRAPH, given->bytesize, &block));
    given->dptr = block->range.start;
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_ALLOCATE};
    return CUDA_SUCCESS;
}

static CUresult work_child(struct cg_sim_work *work, CUgraph child) {
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_GRAPH, .graph = child};
    return is_graph(child) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult work_record(struct cg_sim_work *work, CUevent event) {
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_RECORD_EVENT, .event = event};
    return cg_sim_is(event, CG_SIM_TAG_EVENT) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Where an entry builds the work that it then adds or sets; the lock guards both. */
static struct cg_sim_work draft;
static CUresult draft_error;

#define ADD(make, given)                                                                           \
    ((draft_error = make(&draft, given)) ? draft_error                                             \
                                         : cg_sim_graph_add(out, graph, after, count, &draft))
#define ADD_PLAIN(...)                                                                             \
    cg_sim_graph_add(out, graph, after, count, &(struct cg_sim_work){__VA_ARGS__})
#define SET(node, make, given)                                                                     \
    ((draft_error = make(&draft, given)) ? draft_error : cg_sim_node_set(node, &draft))
#define SET_IN_EXEC(make, given)                                                                   \
    SET(cg_sim_graph_counterpart(cg_sim_exec_graph(exec), node), make, given)
#define GET(kind, member)                                                                          \
    (is_kind(node, kind) ? CG_SIM_GIVE(out, node->work.member) : CUDA_ERROR_INVALID_VALUE)
#define NEW_NODE CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count

CG_SIM_FREE_ENTRY(cuGraphAddMemcpyNode, (NEW_NODE, const CUDA_MEMCPY3D *given, CUcontext context),
                  (void)context, ADD(cg_sim_work_copy, given));
CG_SIM_FREE_ENTRY(cuGraphMemcpyNodeGetParams, (CUgraphNode node, CUDA_MEMCPY3D *out),
                  GET(CG_SIM_WORK_COPY, copy.given));
CG_SIM_FREE_ENTRY(cuGraphMemcpyNodeSetParams, (CUgraphNode node, const CUDA_MEMCPY3D *given),
                  SET(node, cg_sim_work_copy, given));
CG_SIM_FREE_ENTRY(cuGraphExecMemcpyNodeSetParams,
                  (CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *given,
                   CUcontext context),
                  (void)context, SET_IN_EXEC(cg_sim_work_copy, given));

CG_SIM_FREE_ENTRY(cuGraphAddMemsetNode,
                  (NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context),
                  (void)context, ADD(cg_sim_work_memset, given));
CG_SIM_FREE_ENTRY(cuGraphMemsetNodeGetParams, (CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *out),
                  GET(CG_SIM_WORK_MEMSET, memset.given));
CG_SIM_FREE_ENTRY(cuGraphMemsetNodeSetParams,
                  (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given),
                  SET(node, cg_sim_work_memset, given));
CG_SIM_FREE_ENTRY(cuGraphExecMemsetNodeSetParams,
                  (CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given,
                   CUcontext context),
                  (void)context, SET_IN_EXEC(cg_sim_work_memset, given));

CG_SIM_FREE_ENTRY(cuGraphAddHostNode, (NEW_NODE, const CUDA_HOST_NODE_PARAMS *given),
                  ADD(cg_sim_work_host, given));
CG_SIM_FREE_ENTRY(cuGraphHostNodeGetParams, (CUgraphNode node, CUDA_HOST_NODE_PARAMS *out),
                  GET(CG_SIM_WORK_HOST, host));
CG_SIM_FREE_ENTRY(cuGraphHostNodeSetParams, (CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given),
                  SET(node, cg_sim_work_host, given));
CG_SIM_FREE_ENTRY(cuGraphExecHostNodeSetParams,
                  (CUgraphExec exec, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given),
                  SET_IN_EXEC(cg_sim_work_host, given));

CG_SIM_FREE_ENTRY(cuGraphAddKernelNode_v2, (NEW_NODE, const CUDA_KERNEL_NODE_PARAMS_v2 *given),
                  ADD(cg_sim_work_kernel, given));
CG_SIM_FREE_ENTRY(cuGraphKernelNodeGetParams_v2,
                  (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *out),
                  GET(CG_SIM_WORK_KERNEL, launch.given));
CG_SIM_FREE_ENTRY(cuGraphKernelNodeSetParams_v2,
                  (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *given),
                  SET(node, cg_sim_work_kernel, given));
CG_SIM_FREE_ENTRY(cuGraphExecKernelNodeSetParams_v2,
                  (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *given),
                  SET_IN_EXEC(cg_sim_work_kernel, given));

CG_SIM_FREE_ENTRY(cuGraphAddChildGraphNode, (NEW_NODE, CUgraph child), ADD(work_child, child));
CG_SIM_FREE_ENTRY(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *out),
                  GET(CG_SIM_WORK_GRAPH, graph));
CG_SIM_FREE_ENTRY(cuGraphExecChildGraphNodeSetParams,
                  (CUgraphExec exec, CUgraphNode node, CUgraph child),
                  SET_IN_EXEC(work_child, child));

CG_SIM_FREE_ENTRY(cuGraphAddMemAllocNode, (NEW_NODE, CUDA_MEM_ALLOC_NODE_PARAMS *given),
                  ADD(work_allocation, given));
CG_SIM_FREE_ENTRY(cuGraphAddEmptyNode, (NEW_NODE), ADD_PLAIN(.kind = CG_SIM_WORK_EMPTY));
CG_SIM_FREE_ENTRY(cuGraphAddEventRecordNode, (NEW_NODE, CUevent event),
                  ADD_PLAIN(.kind = CG_SIM_WORK_RECORD_EVENT, .event = event));
CG_SIM_FREE_ENTRY(cuGraphEventRecordNodeGetEvent, (CUgraphNode node, CUevent *out),
                  GET(CG_SIM_WORK_RECORD_EVENT, event));
CG_SIM_FREE_ENTRY(cuGraphExecEventRecordNodeSetEvent,
                  (CUgraphExec exec, CUgraphNode node, CUevent event),
                  SET_IN_EXEC(work_record, event));
CG_SIM_FREE_ENTRY(cuGraphAddEventWaitNode, (NEW_NODE, CUevent event),
                  ADD_PLAIN(.kind = CG_SIM_WORK_WAIT_EVENT, .event = event));

CG_SIM_FREE_ENTRY(cuGraphCreate, (CUgraph * out, unsigned flags),
                  flags ? CUDA_ERROR_INVALID_VALUE : CG_SIM_GIVE(out, cg_sim_graph_create()));
CG_SIM_FREE_ENTRY(cuGraphDestroy, (CUgraph graph),
                  is_graph(graph) ? (cg_sim_graph_destroy(graph), CUDA_SUCCESS)
                                  : CUDA_ERROR_INVALID_VALUE);
CG_SIM_FREE_ENTRY(cuGraphClone, (CUgraph * out, CUgraph graph), clone_graph(out, graph));
CG_SIM_FREE_ENTRY(cuGraphNodeFindInClone, (CUgraphNode * out, CUgraphNode original, CUgraph clone),
                  cg_sim_graph_counterpart(clone, original)
                      ? CG_SIM_GIVE(out, cg_sim_graph_counterpart(clone, original))
                      : CUDA_ERROR_INVALID_VALUE);
CG_SIM_FREE_ENTRY(cuGraphGetNodes, (CUgraph graph, CUgraphNode *out, size_t *count),
                  get_nodes(graph, out, count));
CG_SIM_FREE_ENTRY(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *out),
                  cg_sim_is(node, CG_SIM_TAG_NODE)
                      ? CG_SIM_GIVE(out, (CUgraphNodeType)node->work.kind)
                      : CUDA_ERROR_INVALID_VALUE);
CG_SIM_FREE_ENTRY(cuGraphAddDependencies,
                  (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
                  add_edges(graph, from, to, count));
CG_SIM_FREE_ENTRY(cuGraphGetEdges,
                  (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
                  get_edges(graph, from, to, NULL, count));
#if CUDA_VERSION >= 12030
CG_SIM_FREE_ENTRY(cuGraphGetEdges_v2,
                  (CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                   size_t *count),
                  get_edges(graph, from, to, edges, count));
CG_SIM_FREE_ENTRY(cuGraphAddDependencies_v2,
                  (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                   const CUgraphEdgeData *edges, size_t count),
                  (void)edges, add_edges(graph, from, to, count));
#endif
