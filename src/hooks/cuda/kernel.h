/* Kernel launches: the kernel's name, and the addresses among its arguments. */
#pragma once

#include "hooks/cuda/hook.h"

/* `config` must last until cg_after_launch. */
bool cg_on_launch(struct cg_hook *hook, const CUlaunchConfig *config, void *kernel,
                  void **parameters, void **extra);
void cg_after_launch(struct cg_hook *hook);

/* Returns the kernel's name, or NULL. */
const char *cg_kernel_read_node(const struct cg_call *call, struct cg_arguments *arguments,
                                const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);
/* The call describes a graph's kernel. */
void cg_kernel_note_node(const struct cg_call *call, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);
/* Adds the host-visible blocks that a graph's kernel is given to those of the whole graph. */
void cg_kernel_add_host_arguments(const struct cg_call *call, struct cg_arguments *all,
                                  const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);

/* Handles may be reused from now on. */
void cg_kernels_forget(void);
