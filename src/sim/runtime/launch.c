/* Kernel launches, from <<<>>> and from the API. */
#include "sim/runtime/api.h"

enum {
    CONFIGURATION_DEPTH = 16
};

/* A stack, since a launch's arguments may themselves launch kernels. */
static _Thread_local cudaLaunchConfig_t configurations[CONFIGURATION_DEPTH];
static _Thread_local size_t depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    if (depth == CONFIGURATION_DEPTH)
        return cg_rt_leave(cudaErrorMemoryAllocation);
    configurations[depth++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
    if (!depth)
        return cg_rt_leave(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *top = &configurations[--depth];
    *grid = top->gridDim;
    *block = top->blockDim;
    *shared = top->dynamicSmemBytes;
    *stream = top->stream;
    return cudaSuccess;
}

/* The launch stub only hands this back to __cudaLaunchKernel, so the host function will do. */
cudaError_t __cudaGetKernel(const void **out, const void *function) {
    *out = function;
    return cudaSuccess;
}

static int launch_error(CUresult result) {
    return CUDA_VERSION < 13000 && result == CUDA_ERROR_INVALID_VALUE
               ? (int)cudaErrorInvalidConfiguration
               : (int)result;
}

static int launch_configured(cg_rt_entries cu, const cudaLaunchConfig_t *given,
                             const void *function, void **arguments) {
    if (!given)
        return cudaErrorInvalidValue;
    dim3 grid = given->gridDim, block = given->blockDim;
    CUlaunchConfig shape = {grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            given->dynamicSmemBytes,
                            given->stream,
                            (CUlaunchAttribute *)given->attrs,
                            given->numAttrs};
    return launch_error(cu->cuLaunchKernelEx(&shape, cg_rt_kernel(function), arguments, NULL));
}

#define LAUNCH_PARAMETERS                                                                          \
    (const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,                 \
     cudaStream_t stream)
#define LAUNCH_ARGUMENTS                                                                           \
    cg_rt_kernel(function), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,     \
        arguments

CG_RT_TWINS(__cudaLaunchKernel, _ptsz, LAUNCH_PARAMETERS,
            launch_error(cu->cuLaunchKernel(LAUNCH_ARGUMENTS, NULL)));
CG_RT_TWINS(cudaLaunchKernel, _ptsz, LAUNCH_PARAMETERS,
            launch_error(cu->cuLaunchKernel(LAUNCH_ARGUMENTS, NULL)));
CG_RT_TWINS(cudaLaunchCooperativeKernel, _ptsz, LAUNCH_PARAMETERS,
            launch_error(cu->cuLaunchCooperativeKernel(LAUNCH_ARGUMENTS)));
CG_RT_TWINS(cudaLaunchKernelExC, _ptsz,
            (const cudaLaunchConfig_t *given, const void *function, void **arguments),
            launch_configured(cu, given, function, arguments));
CG_RT_API(cudaFuncSetAttribute, (const void *function, enum cudaFuncAttribute which, int value),
          cu->cuFuncSetAttribute(cg_rt_kernel(function), (CUfunction_attribute)which, value));
CG_RT_API(cudaGetFuncBySymbol, (cudaFunction_t * out, const void *function),
          cu->cuKernelGetFunction(out, (CUkernel)cg_rt_kernel(function)));
#if CUDA_VERSION >= 12010
CG_RT_API(cudaGetKernel, (cudaKernel_t * out, const void *function),
          CG_RT_GIVE(out, (CUkernel)cg_rt_kernel(function)));
#endif
#if CUDA_VERSION >= 12030
CG_RT_API(cudaFuncGetName, (const char **out, const void *function),
          cu->cuKernelGetName(out, (CUkernel)cg_rt_kernel(function)));
#endif
