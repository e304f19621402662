/* Kernel launches: the kernel's name, and the addresses among its arguments. */
#pragma once

#include "driver/hook.h"

/* `config` must last until cg_after_launch. */
bool cg_on_launch(struct cg_hook *hook, const CUlaunchConfig *config, void *kernel,
                  void **parameters, void **extra);
void cg_after_launch(struct cg_hook *hook);

/* Whether these arguments may include memory that the host can see. */
bool cg_kernel_reaches_host(void *kernel, void **parameters, void **extra);

/* Handles may be reused from now on. */
void cg_kernels_forget(void);
