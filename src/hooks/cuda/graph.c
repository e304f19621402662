#include "hooks/cuda/graph.h"

#include "events/handles.h"
#include "hooks/cuda/graph_edges.h"
#include "hooks/cuda/kernel.h"
#include "hooks/cuda/recorded.h"
#include "hooks/cuda/shape.h"
#include "hooks/cuda/stream.h"
#include "os/os.h"
#include <string.h>

enum {
    CONDITIONAL_NODE = 13 /* toolkits before 12.3 do not declare it */
};

/* A copy, a memset, the record of an event, or a child graph. */
struct node {
    struct cg_map_node entry;
    struct node *next, *parent, *children;
    struct cg_transfer transfer; /* makes no claim unless the node copies */
    struct cg_related origin;
    CUevent event;
    bool is_disabled;
    bool is_nameless; /* it was read from another graph than the one whose handles name the nodes */
};

/* No lock: CUDA lets only one thread at a time use a graph. */
struct exec {
    struct cg_map_node entry;
    CUgraph graph;
    struct node root;
    struct cg_branches branches;
    struct cg_arguments arguments; /* the host-visible blocks of all its kernels */
    struct cg_event_mark last_launch;
    bool has_kernel, has_gate, has_disabled, has_nameless;
    bool distrusts_nameless; /* a change was made to a node that cuguard could not find */
    bool lacks_copies;
};

static struct cg_map execs, nodes;

static uintptr_t key_of(const struct exec *exec, CUgraphNode handle) {
    return (uintptr_t)handle ^ cg_hash_bits(exec->entry.key, 63);
}

static struct node *add_node(struct exec *exec, struct node *parent, CUgraphNode handle) {
    static _Atomic uintptr_t nameless;
    struct node *node =
        cg_map_obtain(&nodes, handle ? key_of(exec, handle) : ++nameless, sizeof *node, NULL, NULL);
    exec->lacks_copies |= !node;
    exec->has_nameless |= !handle;
    if (node && !node->parent) {
        node->is_nameless = !handle;
        node->parent = parent;
        node->next = parent->children;
        parent->children = node;
    }
    return node;
}

static void remove_children(struct node *parent) {
    for (struct node *child; (child = parent->children);) {
        parent->children = child->next;
        remove_children(child);
        cg_map_remove(&nodes, child->entry.key);
    }
}

static struct node *node_after(const struct node *node) {
    if (node->children)
        return node->children;
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

static void set_transfer(const struct cg_hook *hook, struct node *node,
                         struct cg_transfer transfer) {
    if (!node)
        return;
    node->transfer = transfer;
    node->transfer.form = CG_GRAPH_COPY;
    node->origin = cg_recorded_origin(&hook->call, &transfer);
}

struct reading {
    struct cg_hook *hook;
    struct exec *exec;
    bool has_names;
    int depth;
};

static void read_graph(struct reading reading, struct node *parent, CUgraph graph);

/* The bodies of conditional nodes may never run, so they are not read. */
static void read_node(struct reading reading, struct node *parent, CUgraphNode handle) {
    struct exec *exec = reading.exec;
    CUgraphNode name = reading.has_names ? handle : NULL;
    struct cg_any_node any = {.type = CU_GRAPH_NODE_TYPE_HOST};
    struct node *node = NULL;
    cg_cuda.node_type(handle, &any.type);
    if (any.type == CU_GRAPH_NODE_TYPE_MEMCPY && !cg_cuda.copy_node(handle, &any.copy)) {
        set_transfer(reading.hook, add_node(exec, parent, name), cg_transfer_3d(&any.copy));
    } else if (any.type == CU_GRAPH_NODE_TYPE_MEMSET && !cg_cuda.memset_node(handle, &any.memset)) {
        set_transfer(reading.hook, add_node(exec, parent, name),
                     cg_transfer_memset_node(&any.memset));
    } else if (any.type == CU_GRAPH_NODE_TYPE_GRAPH && reading.depth++ < CG_GRAPH_NESTING &&
               !cg_cuda.child_graph(handle, &any.child)) {
        read_graph(reading, add_node(exec, parent, name), any.child);
    } else if (any.type == CU_GRAPH_NODE_TYPE_KERNEL && !cg_cuda.kernel_node(handle, &any.kernel)) {
        exec->has_kernel = true;
        cg_kernel_add_host_arguments(&reading.hook->call, &exec->arguments, &any.kernel);
    } else if (any.type != CU_GRAPH_NODE_TYPE_EMPTY) {
        if (any.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD && (node = add_node(exec, parent, name)))
            cg_cuda.event_node(handle, &node->event);
        exec->has_gate = true;
        exec->lacks_copies |= (int)any.type == CONDITIONAL_NODE;
        exec->arguments.is_unread |= (int)any.type == CONDITIONAL_NODE ||
                                     any.type == CU_GRAPH_NODE_TYPE_KERNEL ||
                                     any.type == CU_GRAPH_NODE_TYPE_GRAPH;
    }
}

static void read_graph(struct reading reading, struct node *parent, CUgraph graph) {
    size_t count = 0;
    if (!parent || (cg_cuda.graph_nodes(graph, NULL, &count) == CUDA_SUCCESS && !count))
        return;
    size_t bytes = count * sizeof(CUgraphNode);
    CUgraphNode *handles = cg_pages_map(bytes);
    if (!handles || cg_cuda.graph_nodes(graph, handles, &count) != CUDA_SUCCESS) {
        reading.exec->lacks_copies = reading.exec->arguments.is_unread = true;
        count = 0;
    }
    for (size_t i = count; i--;)
        read_node(reading, parent, handles[i]);
    if (handles)
        cg_pages_unmap(handles, bytes);
}

bool cg_on_exec_destroy(CUgraphExec handle) {
    struct exec *exec = cg_map_find(&execs, (uintptr_t)handle);
    if (exec) {
        remove_children(&exec->root);
        cg_branches_forget(&exec->branches);
    }
    cg_map_remove(&execs, (uintptr_t)handle);
    return true;
}

void cg_after_instantiate(struct cg_hook *hook, const CUgraphExec *handle, CUgraph graph) {
    if (hook->result)
        return;
    cg_event_graph_changed();
    cg_on_exec_destroy(*handle); /* one that ended with its context */
    struct exec *exec = cg_map_obtain(&execs, (uintptr_t)*handle, sizeof *exec, NULL, NULL);
    if (!exec)
        return;
    exec->graph = graph;
    read_graph((struct reading){hook, exec, true, 0}, &exec->root, graph);
    cg_branches_read(&hook->call, &exec->branches, graph, true);
}

static struct exec *changed_exec(const struct cg_hook *hook, CUgraphExec handle) {
    if (hook->result)
        return NULL;
    cg_event_graph_changed();
    return cg_map_find(&execs, (uintptr_t)handle);
}

void cg_after_update(struct cg_hook *hook, CUgraphExec handle, CUgraph graph) {
    struct exec *exec = changed_exec(hook, handle);
    if (!exec)
        return;
    remove_children(&exec->root);
    exec->arguments = (struct cg_arguments){0};
    exec->has_gate = exec->has_nameless = false;
    /* An update leaves a node disabled. */
    exec->lacks_copies = exec->distrusts_nameless = exec->has_disabled;
    bool has_names = graph == exec->graph && !exec->has_disabled;
    read_graph((struct reading){hook, exec, has_names, 0}, &exec->root, graph);
    if (exec->has_disabled)
        cg_branches_forget(&exec->branches);
    else
        cg_branches_read(&hook->call, &exec->branches, graph, has_names);
}

static struct node *find_node(struct exec *exec, CUgraphNode handle) {
    struct node *node = cg_map_find(&nodes, key_of(exec, handle));
    if (!node && exec->has_nameless)
        exec->lacks_copies = exec->distrusts_nameless = true;
    return node;
}

static struct node *changed_node(struct exec *exec, CUgraphNode handle) {
    struct node *node = exec ? find_node(exec, handle) : NULL;
    if (node || !exec || !(node = add_node(exec, &exec->root, handle)))
        return node;
    unsigned is_enabled = 1;
    node->is_disabled =
        exec->has_disabled &&
        (cg_cuda.node_is_enabled((CUgraphExec)exec->entry.key, handle, &is_enabled) || !is_enabled);
    return node;
}

void cg_after_describe_copy(struct cg_hook *hook, const CUDA_MEMCPY3D *copy) {
    const struct cg_transfer transfer = cg_transfer_3d(copy);
    if (!hook->result)
        cg_recorded_note(&hook->call, &transfer);
}

void cg_after_describe_memset(struct cg_hook *hook, const CUDA_MEMSET_NODE_PARAMS *memset) {
    if (hook->result)
        return;
    const struct cg_transfer transfer = cg_transfer_memset_node(memset);
    cg_recorded_note(&hook->call, &transfer);
}

void cg_after_describe_kernel(struct cg_hook *hook, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel) {
    if (!hook->result)
        cg_kernel_note_node(&hook->call, kernel);
}

void cg_after_describe_allocation(struct cg_hook *hook, const CUDA_MEM_ALLOC_NODE_PARAMS *block) {
    if (!hook->result)
        cg_cuda_blocks_forget_gone(block->dptr, block->bytesize);
}

void cg_after_describe_any(struct cg_hook *hook, const struct cg_any_node *any) {
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        cg_after_describe_copy(hook, &any->copy);
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_MEMSET)
        cg_after_describe_memset(hook, &any->memset);
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        cg_after_describe_kernel(hook, &any->kernel);
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        cg_after_describe_allocation(hook, &any->allocation);
    if (!hook->result && any->type == CU_GRAPH_NODE_TYPE_GRAPH && any->is_child_moved)
        cg_event_handle_given_away((uintptr_t)any->child);
}

static void change_transfer(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                            const struct cg_any_node *any) {
    struct exec *exec = changed_exec(hook, handle);
    const struct cg_transfer transfer = cg_transfer_of_node(any);
    cg_recorded_note(&hook->call, &transfer);
    set_transfer(hook, changed_node(exec, node), transfer);
    if (exec)
        cg_branches_set_node(&hook->call, &exec->branches, node, any);
}

void cg_after_set_copy(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                       const CUDA_MEMCPY3D *copy) {
    if (!hook->result)
        change_transfer(hook, exec, node,
                        &(struct cg_any_node){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy});
}

void cg_after_set_memset(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                         const CUDA_MEMSET_NODE_PARAMS *memset) {
    if (!hook->result)
        change_transfer(hook, exec, node,
                        &(struct cg_any_node){CU_GRAPH_NODE_TYPE_MEMSET, .memset = *memset});
}

void cg_after_set_child(struct cg_hook *hook, CUgraphExec handle, CUgraphNode name, CUgraph child) {
    struct exec *exec = changed_exec(hook, handle);
    struct node *node = changed_node(exec, name);
    if (exec)
        cg_branches_forget(&exec->branches);
    if (!node)
        return;
    remove_children(node);
    exec->arguments.pointer_count = 0;
    read_graph((struct reading){hook, exec, false, 1}, node, child);
}

void cg_after_set_event(struct cg_hook *hook, CUgraphExec exec, CUgraphNode name, CUevent event) {
    struct node *node = changed_node(changed_exec(hook, exec), name);
    if (node)
        node->event = event;
}

/* Which of the listed blocks the node had before is not known, so the list starts anew. */
void cg_after_set_kernel(struct cg_hook *hook, CUgraphExec handle, CUgraphNode node,
                         const void *kernel, size_t bytes) {
    struct exec *exec = changed_exec(hook, handle);
    struct cg_any_node whole = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    if (!exec)
        return;
    exec->arguments.pointer_count = 0;
    cg_kernel_add_host_arguments(&hook->call, &exec->arguments,
                                 memcpy(&whole.kernel, kernel, bytes));
    cg_branches_set_node(&hook->call, &exec->branches, node, &whole);
}

void cg_after_set_any(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                      const struct cg_any_node *any) {
    if (hook->result)
        return;
    if (any->type == CU_GRAPH_NODE_TYPE_MEMCPY || any->type == CU_GRAPH_NODE_TYPE_MEMSET)
        change_transfer(hook, exec, node, any);
    else if (any->type == CU_GRAPH_NODE_TYPE_GRAPH)
        cg_after_set_child(hook, exec, node, any->child);
    else if (any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        cg_after_set_kernel(hook, exec, node, &any->kernel, sizeof any->kernel);
    else if (any->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        cg_after_set_event(hook, exec, node, any->event);
}

void cg_after_set_enabled(struct cg_hook *hook, CUgraphExec handle, CUgraphNode name,
                          bool is_enabled) {
    struct exec *exec = changed_exec(hook, handle);
    if (!exec)
        return;
    struct node *node = find_node(exec, name);
    exec->has_disabled |= !is_enabled;
    cg_branches_set_enabled(&exec->branches, name, is_enabled);
    if (node)
        node->is_disabled = !is_enabled;
}

static bool will_copy(const struct exec *exec, const struct node *node) {
    return (node->transfer.to.claim || node->transfer.from.claim) && !node->is_disabled &&
           !(node->is_nameless && exec->distrusts_nameless);
}

bool cg_on_graph_launch(struct cg_hook *hook, CUgraphExec handle, CUstream stream) {
    struct exec *exec = cg_map_find(&execs, (uintptr_t)handle);
    cg_hook_use_stream(hook, stream);
    hook->launch_config = NULL; /* a graph has no shape */
    if (hook->call.is_captured)
        return true;
    hook->launch.kernel = NULL;
    hook->launch.threads = 0;
    hook->launch.arguments = exec ? exec->arguments : (struct cg_arguments){.is_unread = true};
    hook->launch.arguments.reaches_host |= exec && (exec->has_gate || exec->lacks_copies);
    cg_event_will_launch(&hook->call, &hook->launch);
    if (!exec)
        return true;
    cg_branches_will_run(&hook->call, &exec->branches);
    /* Its launches run one after another, in whatever streams. */
    if (exec->last_launch.stream && exec->last_launch.stream != hook->call.stream)
        cg_stream_follows(hook, exec->last_launch);
    if (exec->lacks_copies)
        cg_count(CG_COUNT_UNKNOWN_GRAPHS);
    if (hook->launch.reaches_host) /* its own copies may be behind that gate */
        cg_event_gate_queued(&hook->call);
    struct cg_call call = hook->call;
    for (struct node *node = &exec->root; (node = node_after(node));) {
        if (!will_copy(exec, node))
            continue;
        call.origin = &node->origin;
        node->transfer.is_beside_kernel = exec->has_kernel;
        cg_side_unlocate(&node->transfer.to);
        cg_side_unlocate(&node->transfer.from);
        if (!cg_event_will_copy(&call, &node->transfer))
            return false;
    }
    return true;
}

void cg_after_graph_launch(struct cg_hook *hook, CUgraphExec handle) {
    if (hook->result || hook->call.is_captured) {
        cg_after_launch(hook);
        return;
    }
    uint64_t moment = cg_event_launched(&hook->call, &hook->launch);
    struct exec *exec = cg_map_find(&execs, (uintptr_t)handle);
    if (exec)
        exec->last_launch = (struct cg_event_mark){hook->call.stream, moment + 1};
    for (struct node *node = exec ? &exec->root : NULL; node; node = node_after(node)) {
        if (will_copy(exec, node))
            cg_event_copy_queued(&hook->call, &node->transfer, moment);
        if (node->event)
            cg_forget_event(node->event);
    }
}
