#include "hooks/cuda/graph_edges.h"

#include "hooks/cuda/kernel.h"
#include "hooks/cuda/recorded.h"
#include "model/paths.h"
#include "model/sample.h"
#include "os/os.h"
#include <string.h>

struct name {
    struct cg_map_node entry;
    uint32_t index;
};

static struct cg_map names;

static uintptr_t key_of(const struct cg_branches *branches, const void *handle) {
    return (uintptr_t)handle ^ cg_hash_bits((uintptr_t)branches, 63);
}

static struct cg_graph_node *node_named(const struct cg_branches *branches, CUgraphNode handle) {
    const struct name *name = cg_map_find(&names, key_of(branches, handle));
    return name ? &branches->graph.nodes[name->index] : NULL;
}

static void forget_names(struct cg_branches *branches) {
    for (size_t i = 0; i < branches->graph.node_count; i++)
        cg_map_remove(&names, key_of(branches, branches->graph.nodes[i].handle));
}

void cg_branches_forget(struct cg_branches *branches) {
    const struct cg_graph *graph = &branches->graph;
    if (graph->nodes) {
        forget_names(branches);
        cg_pages_unmap(graph->nodes, branches->node_room * sizeof *graph->nodes);
    }
    if (graph->edges)
        cg_pages_unmap(graph->edges, branches->edge_room * sizeof *graph->edges);
    if (branches->state != CG_BRANCHES_HARMLESS)
        *branches = (struct cg_branches){.state = CG_BRANCHES_UNKNOWN};
}

/* An array with room for one more element; NULL leaves the old one as it was. */
static void *with_room(void *array, size_t *room, size_t count, size_t element_bytes) {
    if (count < *room)
        return array;
    size_t larger = 4 * count + 64;
    void *moved = cg_pages_map(larger * element_bytes);
    if (moved && array) {
        memcpy(moved, array, count * element_bytes);
        cg_pages_unmap(array, count * element_bytes);
    }
    *room = moved ? larger : count;
    return moved;
}

static bool add_edge(struct cg_branches *branches, size_t from, size_t to) {
    struct cg_graph *graph = &branches->graph;
    void *edges =
        with_room(graph->edges, &branches->edge_room, graph->edge_count, sizeof *graph->edges);
    if (!edges)
        return false;
    graph->edges = edges;
    graph->edges[graph->edge_count++] = (struct cg_graph_edge){(uint32_t)from, (uint32_t)to};
    return true;
}

static bool add_node(struct cg_branches *branches, CUgraphNode handle, enum cg_node_kind kind) {
    struct cg_graph *graph = &branches->graph;
    void *nodes =
        with_room(graph->nodes, &branches->node_room, graph->node_count, sizeof *graph->nodes);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    struct name *name = cg_map_obtain(&names, key_of(branches, handle), sizeof *name, NULL, NULL);
    if (!name)
        return false;
    name->index = (uint32_t)graph->node_count;
    graph->nodes[graph->node_count++] = (struct cg_graph_node){.kind = kind, .handle = handle};
    return true;
}

/* The driver gives an allocation the addresses of another only if edges put it after that one's
 * release, so neither node need be more than a link. */
static enum cg_node_kind kind_of(CUgraphNodeType type) {
    switch (type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return CG_NODE_COPY;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return CG_NODE_KERNEL;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return CG_NODE_IDLE;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return CG_NODE_SIGNAL;
    default:
        return CG_NODE_GATE;
    }
}

static bool read_graph(struct cg_branches *branches, CUgraph graph, int depth);

/* A child graph lies between two idle nodes of its name: the end is the one that the name finds,
 * and comes right after the start. */
static bool read_child(struct cg_branches *branches, CUgraphNode handle, int depth) {
    size_t start = branches->graph.node_count - 1;
    CUgraph child = NULL;
    bool is_read = depth < CG_GRAPH_NESTING && !cg_cuda.child_graph(handle, &child) &&
                   add_node(branches, handle, CG_NODE_IDLE) &&
                   add_edge(branches, start, start + 1) && read_graph(branches, child, depth + 1);
    for (size_t i = start + 2; is_read && i < branches->graph.node_count; i++)
        is_read = add_edge(branches, start, i) && add_edge(branches, i, start + 1);
    return is_read;
}

static bool read_nodes(struct cg_branches *branches, CUgraph graph, size_t count, int depth) {
    const size_t bytes = count * sizeof(CUgraphNode);
    CUgraphNode *handles = cg_pages_map(bytes);
    if (!handles)
        return false;
    bool is_read = !cg_cuda.graph_nodes(graph, handles, &count);
    for (size_t i = 0; is_read && i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
        cg_cuda.node_type(handles[i], &type);
        is_read = add_node(branches, handles[i], kind_of(type)) &&
                  (type != CU_GRAPH_NODE_TYPE_GRAPH || read_child(branches, handles[i], depth));
    }
    cg_pages_unmap(handles, bytes);
    return is_read;
}

/* Drivers before 12.3 have no edge data, and later ones refuse to leave it out. */
static bool get_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, uint64_t *data,
                      size_t *count) {
    CUresult error = cg_cuda.graph_edges_with_data(graph, from, to, data, count);
    return !(error == CUDA_ERROR_NOT_SUPPORTED ? cg_cuda.graph_edges(graph, from, to, count)
                                               : error);
}

static bool read_edges(struct cg_branches *branches, CUgraph graph, size_t count) {
    const size_t bytes = count * (2 * sizeof(CUgraphNode) + sizeof(uint64_t));
    CUgraphNode *from = cg_pages_map(bytes);
    if (!from)
        return false;
    CUgraphNode *to = from + count;
    uint64_t *data = (uint64_t *)(to + count);
    const struct cg_graph_node *nodes = branches->graph.nodes;
    bool is_read = get_edges(graph, from, to, data, &count);
    for (size_t i = 0; is_read && i < count; i++) {
        struct cg_graph_node *tail = node_named(branches, from[i]);
        const struct cg_graph_node *head = node_named(branches, to[i]);
        if (head && head > nodes && head[-1].handle == head->handle)
            head--; /* to a child graph's start */
        is_read = tail && head && add_edge(branches, tail - nodes, head - nodes);
        if (is_read && data[i])
            tail->is_overlapped = true;
    }
    cg_pages_unmap(from, bytes);
    return is_read;
}

static bool read_graph(struct cg_branches *branches, CUgraph graph, int depth) {
    size_t nodes = 0, edges = 0;
    return !cg_cuda.graph_nodes(graph, NULL, &nodes) &&
           get_edges(graph, NULL, NULL, NULL, &edges) &&
           (!nodes || read_nodes(branches, graph, nodes, depth)) &&
           (!edges || read_edges(branches, graph, edges));
}

static bool is_harmless(const struct cg_graph *graph) {
    bool has_copy = false;
    for (size_t i = 0; i < graph->node_count; i++)
        has_copy |= graph->nodes[i].kind == CG_NODE_COPY;
    struct cg_paths paths;
    if (!has_copy || !cg_paths_open(&paths, graph))
        return !has_copy;
    bool is_one_path = cg_paths_are_one(&paths);
    cg_paths_close(&paths);
    return is_one_path;
}

static void describe_copy(const struct cg_call *call, struct cg_graph_node *node,
                          const struct cg_any_node *any) {
    bool is_memset = any->type == CU_GRAPH_NODE_TYPE_MEMSET;
    const struct cg_transfer transfer = cg_transfer_of_node(any);
    const struct cg_related origin = cg_recorded_origin(call, &transfer);
    node->entry = origin.entry;
    node->site = origin.site;
    node->copy =
        (struct cg_node_copy){transfer.to.claim ? transfer.to.extent : (struct cg_extent){0},
                              transfer.from.claim ? transfer.from.extent : (struct cg_extent){0},
                              is_memset, (uint32_t)transfer.from.extent.start};
}

static void describe_kernel(const struct cg_call *call, struct cg_graph_node *node,
                            const CUDA_KERNEL_NODE_PARAMS_v2 *given) {
    struct cg_arguments arguments;
    struct cg_node_kernel *kernel = &node->kernel;
    kernel->name = cg_kernel_read_node(call, &arguments, given);
    const struct cg_related origin = cg_recorded_kernel_origin(call, kernel->name, &arguments);
    node->entry = origin.entry;
    node->site = origin.site;
    node->kind = arguments.reaches_host ? CG_NODE_GATE : CG_NODE_KERNEL; /* such as a collective */
    kernel->count = (uint16_t)cg_min(arguments.pointer_count, CG_NODE_POINTERS);
    kernel->has_unlisted = arguments.is_unread || arguments.pointer_count > kernel->count;
    kernel->may_write = (uint16_t)(arguments.has_direction & ~arguments.reads_only);
    kernel->shows_no_use = (uint16_t)(arguments.is_volatile | arguments.in_large_struct);
    memcpy(kernel->pointers, arguments.pointers, kernel->count * sizeof *kernel->pointers);
}

static void read_parameters(const struct cg_call *call, struct cg_graph_node *node) {
    struct cg_any_node any = {.type = CU_GRAPH_NODE_TYPE_HOST};
    cg_cuda.node_type(node->handle, &any.type);
    if ((any.type == CU_GRAPH_NODE_TYPE_MEMCPY && !cg_cuda.copy_node(node->handle, &any.copy)) ||
        (any.type == CU_GRAPH_NODE_TYPE_MEMSET && !cg_cuda.memset_node(node->handle, &any.memset)))
        describe_copy(call, node, &any);
    else if (node->kind == CG_NODE_KERNEL && !cg_cuda.kernel_node(node->handle, &any.kernel))
        describe_kernel(call, node, &any.kernel);
    else if (node->kind == CG_NODE_KERNEL)
        node->kind = CG_NODE_GATE;
}

void cg_branches_read(const struct cg_call *call, struct cg_branches *branches, CUgraph graph,
                      bool has_names) {
    bool is_new = branches->state == CG_BRANCHES_NEW;
    if (branches->state == CG_BRANCHES_HARMLESS)
        return;
    cg_branches_forget(branches);
    bool is_read = read_graph(branches, graph, 0);
    if (!is_read || is_harmless(&branches->graph)) {
        cg_branches_forget(branches);
        branches->state = is_read ? CG_BRANCHES_HARMLESS : CG_BRANCHES_UNKNOWN;
        return;
    }
    for (size_t i = 0; i < branches->graph.node_count; i++)
        read_parameters(call, &branches->graph.nodes[i]);
    if (!has_names)
        forget_names(branches);
    branches->state = is_new ? CG_BRANCHES_NEW : CG_BRANCHES_CHANGED;
}

static struct cg_graph_node *changed_node(struct cg_branches *branches, CUgraphNode handle) {
    struct cg_graph_node *node = node_named(branches, handle);
    if (!node)
        cg_branches_forget(branches);
    else if (branches->state == CG_BRANCHES_CHECKED)
        branches->state = CG_BRANCHES_CHANGED;
    return node;
}

void cg_branches_set_node(const struct cg_call *call, struct cg_branches *branches,
                          CUgraphNode handle, const struct cg_any_node *any) {
    struct cg_graph_node *node = changed_node(branches, handle);
    if (node && any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        describe_kernel(call, node, &any->kernel);
    else if (node)
        describe_copy(call, node, any);
}

void cg_branches_set_enabled(struct cg_branches *branches, CUgraphNode handle, bool is_enabled) {
    struct cg_graph_node *node = changed_node(branches, handle);
    if (node)
        node->is_disabled = !is_enabled;
}

void cg_branches_will_run(const struct cg_call *call, struct cg_branches *branches) {
    if (branches->state == CG_BRANCHES_NEW ||
        (branches->state == CG_BRANCHES_CHANGED && cg_sample(CG_SAMPLE_BRANCHES, call->site, 0))) {
        branches->state = CG_BRANCHES_CHECKED;
        cg_event_will_run_branches(call, &branches->graph);
    } else if (branches->state >= CG_BRANCHES_CHANGED) {
        cg_count(CG_COUNT_UNCHECKED_BRANCHES);
    }
}
