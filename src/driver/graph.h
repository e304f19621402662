/* Executable graphs: the copies in each are read when it is built or changed, and are checked at
 * every launch. Whatever cuguard is unsure about, it forgets. */
#pragma once

#include "driver/hook.h"

void cg_after_describe_copy(struct cg_hook *hook, const CUDA_MEMCPY3D *copy);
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
                      const void *parameters);
void cg_after_set_kernel(CUgraphExec exec);
void cg_after_set_enabled(struct cg_hook *hook, CUgraphExec exec, CUgraphNode node,
                          bool is_enabled);

bool cg_on_graph_launch(struct cg_hook *hook, CUgraphExec exec, CUstream stream);
void cg_after_graph_launch(struct cg_hook *hook, CUgraphExec exec);
