#pragma once

#include "scenario.h"

#include <cuda.h>

/* Makes a context of its own on the first device, which becomes the current one. */
static inline CUcontext new_context(void) {
    CUcontext context = NULL;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&context, NULL, 0, 0));
#else
    OK(cuCtxCreate(&context, 0, 0));
#endif
    return context;
}
