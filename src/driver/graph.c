#include "driver/graph.h"

#include "base/os.h"
#include "check/leak.h"
#include "check/lifetime.h"
#include "driver/copy.h"
#include "driver/kernel.h"
#include "driver/recorded.h"
#include "driver/stream.h"

enum {
    MAX_NESTING = 16,
    CONDITIONAL_NODE = 13 /* toolkits before 12.3 do not declare it */
};

struct copy {
    struct copy *next;
    CUgraphNode node, outermost; /* in the graph that was instantiated */
    struct cg_transfer transfer;
    struct cg_related origin;
    bool is_disabled;
};

struct exec {
    struct cg_map_node node;
    struct cg_lock lock;
    CUgraph graph;
    struct copy *copies;
    bool has_gate;    /* see check/traffic.h */
    bool knows_nodes; /* an update from another graph leaves the old handles naming the nodes */
    bool has_disabled;
    bool lacks_copies;
};

static struct cg_map execs;
static struct cg_lock recycler_lock;
static struct cg_recycler recycler;

static struct exec *lock_exec(CUgraphExec handle) {
    struct exec *exec = cg_map_find(&execs, (uintptr_t)handle);
    if (exec)
        cg_lock(&exec->lock);
    return exec;
}

/* A NULL node stands for all of them. */
static void remove_copies(struct exec *exec, CUgraphNode node) {
    cg_lock(&recycler_lock);
    for (struct copy **at = &exec->copies; *at;) {
        struct copy *copy = *at;
        if (node && copy->node != node && copy->outermost != node) {
            at = &copy->next;
            continue;
        }
        *at = copy->next;
        cg_recycler_give(&recycler, copy);
    }
    cg_unlock(&recycler_lock);
}

static struct copy *add_copy(struct cg_hook *hook, struct exec *exec, CUgraphNode node,
                             CUgraphNode outermost, struct cg_transfer transfer) {
    cg_lock(&recycler_lock);
    struct copy *copy = cg_recycler_take(&recycler, sizeof *copy);
    cg_unlock(&recycler_lock);
    exec->lacks_copies |= !copy;
    if (!copy)
        return NULL;
    *copy = (struct copy){
        exec->copies, node, outermost, transfer, cg_recorded_origin(&hook->call, &transfer), false};
    return exec->copies = copy;
}

static struct cg_transfer transfer_of_memset(const CUDA_MEMSET_NODE_PARAMS *memset) {
    return cg_transfer_memset(memset->dst, memset->pitch, memset->elementSize, memset->width,
                              memset->height);
}

static void read_graph(struct cg_hook *hook, struct exec *exec, CUgraph graph,
                       CUgraphNode outermost, int depth);

/* The bodies of conditional nodes may never run, so they are not read. */
static void read_node(struct cg_hook *hook, struct exec *exec, CUgraphNode node,
                      CUgraphNode outermost, int depth) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS memset;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    CUgraph child = NULL;
    cg_cuda.node_type(node, &type);
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !cg_cuda.copy_node(node, &copy))
        add_copy(hook, exec, node, outermost, cg_transfer_3d(&copy));
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET && !cg_cuda.memset_node(node, &memset))
        add_copy(hook, exec, node, outermost, transfer_of_memset(&memset));
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH && depth < MAX_NESTING &&
             !cg_cuda.child_graph(node, &child))
        read_graph(hook, exec, child, outermost, depth + 1);
    else if (type == CU_GRAPH_NODE_TYPE_KERNEL && !exec->has_gate &&
             !cg_cuda.kernel_node(node, &kernel))
        exec->has_gate =
            cg_kernel_reaches_host(kernel.func ? (void *)kernel.func : (void *)kernel.kern,
                                   kernel.kernelParams, kernel.extra);
    else
        exec->has_gate |= type != CU_GRAPH_NODE_TYPE_EMPTY;
    exec->lacks_copies |= (int)type == CONDITIONAL_NODE;
}

static void read_graph(struct cg_hook *hook, struct exec *exec, CUgraph graph,
                       CUgraphNode outermost, int depth) {
    size_t count = 0;
    if (cg_cuda.graph_nodes(graph, NULL, &count) == CUDA_SUCCESS && !count)
        return;
    size_t bytes = count * sizeof(CUgraphNode);
    CUgraphNode *nodes = cg_pages_map(bytes);
    if (!nodes || cg_cuda.graph_nodes(graph, nodes, &count) != CUDA_SUCCESS) {
        exec->lacks_copies = true;
        count = 0;
    }
    for (size_t i = count; i--;)
        read_node(hook, exec, nodes[i], outermost ? outermost : nodes[i], depth);
    if (nodes)
        cg_pages_unmap(nodes, bytes);
}

bool cg_on_exec_destroy(CUgraphExec handle) {
    struct exec *exec = lock_exec(handle);
    if (!exec)
        return true;
    remove_copies(exec, NULL);
    cg_unlock(&exec->lock);
    cg_map_remove(&execs, (uintptr_t)handle);
    return true;
}

void cg_after_instantiate(struct cg_hook *hook, const CUgraphExec *handle, CUgraph graph) {
    if (hook->result)
        return;
    cg_leaks_graph_changed();
    cg_on_exec_destroy(*handle); /* one that ended with its context */
    struct exec *exec = cg_map_obtain(&execs, (uintptr_t)*handle, sizeof *exec, NULL, NULL);
    if (!exec)
        return;
    exec->graph = graph;
    exec->knows_nodes = true;
    read_graph(hook, exec, graph, NULL, 0);
}

void cg_after_update(struct cg_hook *hook, CUgraphExec handle, CUgraph graph) {
    struct exec *exec = hook->result ? NULL : lock_exec(handle);
    if (!exec)
        return;
    cg_leaks_graph_changed();
    remove_copies(exec, NULL);
    exec->knows_nodes = graph == exec->graph;
    exec->has_gate = false;
    exec->lacks_copies = exec->has_disabled; /* an update leaves a node disabled */
    if (!exec->has_disabled)
        read_graph(hook, exec, graph, NULL, 0);
    cg_unlock(&exec->lock);
}

/* Returns the locked record with the node's old copies gone, or NULL. */
static struct exec *begin_change(const struct cg_hook *hook, CUgraphExec handle, CUgraphNode node) {
    struct exec *exec = hook->result ? NULL : lock_exec(handle);
    if (!exec)
        return NULL;
    cg_leaks_graph_changed();
    remove_copies(exec, exec->knows_nodes ? node : NULL);
    exec->lacks_copies |= !exec->knows_nodes;
    exec->knows_nodes = true;
    return exec;
}

static void set_transfer(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                         struct cg_transfer transfer) {
    struct exec *exec = begin_change(hook, handle, node);
    if (!exec)
        return;
    cg_recorded_note(&hook->call, &transfer);
    struct copy *copy = add_copy(hook, exec, node, node, transfer);
    unsigned is_enabled = 1;
    if (copy && exec->has_disabled)
        copy->is_disabled =
            cg_cuda.node_is_enabled(handle, node, &is_enabled) != CUDA_SUCCESS || !is_enabled;
    cg_unlock(&exec->lock);
}

void cg_after_describe_copy(struct cg_hook *hook, const CUDA_MEMCPY3D *copy) {
    const struct cg_transfer transfer = cg_transfer_3d(copy);
    if (!hook->result)
        cg_recorded_note(&hook->call, &transfer);
}

void cg_after_describe_allocation(struct cg_hook *hook, const CUDA_MEM_ALLOC_NODE_PARAMS *block) {
    if (!hook->result)
        cg_cuda_blocks_forget_gone(block->dptr, block->bytesize);
}

void cg_after_describe_any(struct cg_hook *hook, const struct cg_any_node *any) {
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        cg_after_describe_copy(hook, &any->copy);
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        cg_after_describe_allocation(hook, &any->allocation);
}

void cg_after_set_copy(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                       const CUDA_MEMCPY3D *copy) {
    set_transfer(hook, handle, node, cg_transfer_3d(copy));
}

void cg_after_set_memset(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                         const CUDA_MEMSET_NODE_PARAMS *memset) {
    if (!hook->result)
        set_transfer(hook, handle, node, transfer_of_memset(memset));
}

void cg_after_set_child(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node, CUgraph child) {
    struct exec *exec = begin_change(hook, handle, node);
    if (!exec)
        return;
    read_graph(hook, exec, child, node, 1);
    exec->knows_nodes = false; /* those inside the child */
    cg_unlock(&exec->lock);
}

void cg_after_set_any(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                      const struct cg_any_node *any) {
    if (hook->result)
        return;
    if (any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        cg_after_set_copy(hook, handle, node, &any->copy);
    else if (any->type == CU_GRAPH_NODE_TYPE_MEMSET)
        cg_after_set_memset(hook, handle, node, &any->memset);
    else if (any->type == CU_GRAPH_NODE_TYPE_GRAPH)
        cg_after_set_child(hook, handle, node, any->child);
    else
        cg_after_set_kernel(handle);
}

void cg_after_set_kernel(CUgraphExec handle) {
    cg_leaks_graph_changed();
    struct exec *exec = cg_map_find(&execs, (uintptr_t)handle);
    if (exec)
        exec->has_gate = true;
}

void cg_after_set_enabled(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                          bool is_enabled) {
    struct exec *exec = hook->result ? NULL : lock_exec(handle);
    if (!exec)
        return;
    exec->has_disabled |= !is_enabled;
    if (!exec->knows_nodes) {
        remove_copies(exec, NULL);
        exec->lacks_copies = true;
    }
    for (struct copy *copy = exec->copies; copy; copy = copy->next)
        if (copy->node == node)
            copy->is_disabled = !is_enabled;
    cg_unlock(&exec->lock);
}

static bool admit_copies(struct cg_hook *hook, struct exec *exec) {
    for (struct copy *copy = exec->copies; copy; copy = copy->next) {
        if (copy->is_disabled)
            continue;
        struct cg_call call = hook->call;
        call.origin = &copy->origin;
        copy->transfer.to.record = copy->transfer.from.record = NULL;
        if (!cg_transfer_admit(&call, &copy->transfer))
            return false;
    }
    return true;
}

static bool is_written_by_graph(const struct exec *exec, const struct cg_extent *source) {
    for (const struct copy *copy = exec->copies; copy; copy = copy->next) {
        const struct cg_extent *written = &copy->transfer.to.extent;
        if (copy->transfer.to.claim && written->start < source->start + source->span &&
            source->start < written->start + written->span)
            return true;
    }
    return false;
}

/* A graph's copy may finish long before the graph does, so only a marker ahead of the launch can
 * prove it pending. One source is watched, the first that the sampling takes. */
static void prepare_flight(struct cg_hook *hook, const struct exec *exec) {
    for (const struct copy *copy = exec->copies; copy && !exec->has_gate && !hook->is_watched;
         copy = copy->next) {
        const struct cg_side *from = &copy->transfer.from;
        if (copy->is_disabled || from->space != CG_SPACE_PINNED)
            continue;
        hook->is_watched =
            cg_flight_prepare(&hook->flight, &hook->call, hook->stream, from, true, false) &&
            !is_written_by_graph(exec, &from->extent);
    }
    if (hook->is_watched)
        hook->flight.marker = cg_services->mark(cg_hook_queue(hook));
}

bool cg_on_graph_launch(struct cg_hook *hook, CUgraphExec handle, CUstream stream) {
    cg_on_launch(hook, &(CUlaunchConfig){.hStream = stream}, NULL, NULL, NULL);
    hook->launch_config = NULL; /* a graph has no shape */
    hook->launch.reaches_host = true;
    struct exec *exec = hook->is_captured ? NULL : lock_exec(handle);
    if (!exec)
        return true;
    if (exec->lacks_copies)
        cg_count(CG_COUNT_UNKNOWN_GRAPHS);
    exec->has_gate |= exec->lacks_copies;
    cg_flights_review(&hook->call);
    bool is_admitted = admit_copies(hook, exec);
    if (is_admitted)
        prepare_flight(hook, exec);
    hook->launch.reaches_host = exec->has_gate;
    cg_unlock(&exec->lock);
    return is_admitted;
}

void cg_after_graph_launch(struct cg_hook *hook, CUgraphExec handle) {
    if (hook->result || hook->is_captured) {
        cg_after_launch(hook);
        return;
    }
    uint64_t moment = cg_launch_queued(&hook->call, &hook->launch);
    struct exec *exec = lock_exec(handle);
    if (!exec)
        return;
    for (const struct copy *copy = exec->copies; copy; copy = copy->next)
        if (!copy->is_disabled)
            cg_copy_note_write(hook, &copy->transfer.to, moment);
    cg_unlock(&exec->lock);
    hook->flight.moment = moment;
    if (hook->is_watched)
        cg_flight_watch(&hook->flight);
}
