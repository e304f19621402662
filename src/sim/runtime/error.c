/* The thread's last error, and the words for each. */
#include "sim/errors.h"
#include "sim/runtime/api.h"

#define RUNTIME_ERRORS(X)                                                                          \
    X(0, cudaErrorInvalidConfiguration, "invalid configuration argument")                          \
    X(0, cudaErrorInvalidPitchValue, "invalid pitch argument")                                     \
    X(0, cudaErrorInvalidSymbol, "invalid device symbol")                                          \
    X(0, cudaErrorInvalidChannelDescriptor, "invalid channel descriptor")                          \
    X(0, cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy")                     \
    X(0, cudaErrorInsufficientDriver,                                                              \
      "CUDA driver version is insufficient for CUDA runtime version")

#define ROW(driver, runtime, text) {runtime, #runtime, text},

static const struct description {
    cudaError_t error;
    const char *name, *text;
} descriptions[] = {RUNTIME_ERRORS(ROW) CG_SIM_ERRORS(ROW)};

static _Thread_local cudaError_t last_error;

cudaError_t cg_rt_leave(int result) {
    if (result && result != cudaErrorNotReady)
        last_error = result;
    return result;
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

static const struct description *describe(cudaError_t error) {
    static const struct description unknown = {0, "unrecognized error code",
                                               "unrecognized error code"};
    for (size_t i = 0; i < sizeof descriptions / sizeof *descriptions; i++)
        if (descriptions[i].error == error)
            return &descriptions[i];
    return &unknown;
}

const char *cudaGetErrorName(cudaError_t error) {
    return describe(error)->name;
}

const char *cudaGetErrorString(cudaError_t error) {
    return describe(error)->text;
}
