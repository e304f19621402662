/* How a runtime function reaches the driver. Helpers return int, since the two APIs give the same
 * error the same number. */
#pragma once
#include "sim/private.h"
#include <cuda_runtime_api.h>
#include <stdint.h>

#define CG_RT_MEMBER(name, ...) __typeof__(name) *name;

/* The driver's entries as its resolver gave them, for one meaning of stream 0. */
struct cg_rt_driver {
    CG_SIM_ENTRIES(CG_RT_MEMBER, CG_RT_MEMBER)
};
typedef const struct cg_rt_driver *cg_rt_entries;

extern struct cg_rt_driver cg_rt_legacy, cg_rt_per_thread;
extern const struct cg_sim_private *cg_rt_private;

/* Finds and initialises the driver, once. */
int cg_rt_need_driver(void);
/* Also makes the primary context current, unless another is. */
int cg_rt_need_context(void);
/* The device of the thread's current context; without one, the last that it chose. */
int cg_rt_device(void);
/* Retains the device's primary context, unless the runtime holds it already. */
int cg_rt_primary(int device, CUcontext *out);
/* Keeps a failure as the thread's last error. */
cudaError_t cg_rt_leave(int result);

/* The CUkernel behind a registered host function; any other handle is returned as it is. */
CUfunction cg_rt_kernel(const void *function);
/* The host function of a kernel, or the kernel itself if it has none. */
const void *cg_rt_host_function(CUkernel kernel);
/* The device address of `size` bytes at `offset` into a registered variable, and its whole size. */
int cg_rt_variable(const void *symbol, size_t offset, size_t size, void **address, size_t *whole);

/* Puts a 3D copy in the driver's terms. */
int cg_rt_convert_copy(CUDA_MEMCPY3D *out, const struct cudaMemcpy3DParms *given);

#define CG_RT_DEFINE(need, entries, name, parameters, ...)                                         \
    cudaError_t name parameters {                                                                  \
        __attribute__((unused)) cg_rt_entries cu = &(entries);                                     \
        int refusal = need();                                                                      \
        return cg_rt_leave(refusal ? refusal : (int)(__VA_ARGS__));                                \
    }                                                                                              \
    _Static_assert(true, "takes the semicolon")

/* Define an export from its parameters and one expression, in which `cu` is the driver. */
#define CG_RT_FREE_API(...) CG_RT_DEFINE(cg_rt_need_driver, cg_rt_legacy, __VA_ARGS__)
#define CG_RT_API(...) CG_RT_DEFINE(cg_rt_need_context, cg_rt_legacy, __VA_ARGS__)
#define CG_RT_TWINS(name, suffix, ...)                                                             \
    CG_RT_DEFINE(cg_rt_need_context, cg_rt_legacy, name, __VA_ARGS__);                             \
    CG_RT_DEFINE(cg_rt_need_context, cg_rt_per_thread, name##suffix, __VA_ARGS__)

#define CG_RT_UNWRAP(...) __VA_ARGS__

/* A plain function and its Async form. The expression also sees `stream` and `async`. */
#define CG_RT_PLAIN_AND_ASYNC(name, parameters, ...)                                               \
    CG_RT_TWINS(name, _ptds, parameters, __extension__({                                           \
                    cudaStream_t stream = NULL;                                                    \
                    bool async = false;                                                            \
                    __VA_ARGS__;                                                                   \
                }));                                                                               \
    CG_RT_TWINS(name##Async, _ptsz, (CG_RT_UNWRAP parameters, cudaStream_t stream),                \
                __extension__({                                                                    \
                    bool async = true;                                                             \
                    __VA_ARGS__;                                                                   \
                }))

#define CG_RT_GIVE(out, value) ((out) ? (*(out) = (value), 0) : (int)cudaErrorInvalidValue)

#define CG_RT_TRY(step)                                                                            \
    do {                                                                                           \
        int failure = (step);                                                                      \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)
