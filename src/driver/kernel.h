/* Kernel launches: the kernel's name, and the addresses among its arguments. */
#pragma once

#include "driver/hook.h"

bool cg_on_launch(struct cg_hook *hook, const CUlaunchConfig *config, void *kernel,
                  void **parameters, void **extra);
void cg_after_launch(struct cg_hook *hook);

/* Handles may be reused from now on. */
void cg_kernels_forget(void);
