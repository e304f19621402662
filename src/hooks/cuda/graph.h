/* Executable graphs: the copies in each are read when it is built or changed, and are checked at
 * every launch. Whatever cuguard is unsure about, it forgets. */
#pragma once

#include "hooks/cuda/hook.h"
#include "hooks/cuda/shape.h"

enum {
    CG_GRAPH_NESTING = 16 /* deeper child graphs are not read */
};

/* The start of CUgraphNodeParams, which toolkits before 12.2 do not declare. */
struct cg_any_node {
    CUgraphNodeType type;
    int reserved[3];
    union {
        struct {
            int flags[2];
            CUcontext context;
            CUDA_MEMCPY3D copy;
        };
        CUDA_MEMSET_NODE_PARAMS memset;
        CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        struct {
            CUgraph child;
            int is_child_moved;
        };
        CUevent event;
    };
};

/* For a copy or a memset. */
static inline struct cg_transfer cg_transfer_of_node(const struct cg_any_node *any) {
    return any->type == CU_GRAPH_NODE_TYPE_MEMSET ? cg_transfer_memset_node(&any->memset)
                                                  : cg_transfer_3d(&any->copy);
}

void cg_after_describe_copy(struct cg_hook *hook, const CUDA_MEMCPY3D *copy);
void cg_after_describe_memset(struct cg_hook *hook, const CUDA_MEMSET_NODE_PARAMS *memset);
void cg_after_describe_kernel(struct cg_hook *hook, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);
void cg_after_describe_allocation(struct cg_hook *hook, const CUDA_MEM_ALLOC_NODE_PARAMS *block);
void cg_after_describe_any(struct cg_hook *hook, const struct cg_any_node *any);
void cg_after_instantiate(struct cg_hook *hook, const CUgraphExec *exec, CUgraph graph);
void cg_after_update(struct cg_hook *hook, CUgraphExec exec, CUgraph graph);
bool cg_on_exec_destroy(CUgraphExec exec);

/* Each replaces what one node does. */
void cg_after_set_copy(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                       const CUDA_MEMCPY3D *copy);
void cg_after_set_memset(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                         const CUDA_MEMSET_NODE_PARAMS *memset);
void cg_after_set_child(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node, CUgraph child);
void cg_after_set_any(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                      const struct cg_any_node *any);
/* The older form of the parameters is the start of the newer. */
void cg_after_set_kernel(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                         const void *kernel, size_t bytes);
void cg_after_set_event(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node, CUevent event);
void cg_after_set_enabled(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                          bool is_enabled);

bool cg_on_graph_launch(struct cg_hook *hook, CUgraphExec exec, CUstream stream);
void cg_after_graph_launch(struct cg_hook *hook, CUgraphExec exec);
