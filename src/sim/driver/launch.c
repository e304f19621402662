/* Kernels and their launches. A launch is checked and queued; no device code runs. */
#include "sim/driver/context.h"
#include "sim/driver/device.h"
#include "sim/driver/library.h"
#include "sim/driver/range.h"
#include "sim/driver/stream.h"
#include "sim/simulator.h"

#define LIMIT(name) ((unsigned)cg_sim_device_attributes[CU_DEVICE_ATTRIBUTE_MAX_##name])

static _Thread_local struct cg_sim_effect next_effect;

void cuguard_simulator_next_kernel_faults(int error) {
    next_effect.fault = error;
}

void cuguard_simulator_next_kernel_writes(void *address, int byte, size_t count) {
    next_effect = (struct cg_sim_effect){next_effect.fault, (uintptr_t)address, count, byte};
}

void cg_sim_launch_take_effect(struct cg_sim_launch *launch) {
    if (next_effect.fault || next_effect.count)
        launch->effect = next_effect;
    next_effect = (struct cg_sim_effect){0};
}

static bool is_within(unsigned extent, unsigned limit) {
    return extent && extent <= limit;
}

static bool has_legal_shape(const CUDA_KERNEL_NODE_PARAMS_v2 *launch) {
    return is_within(launch->gridDimX, LIMIT(GRID_DIM_X)) &&
           is_within(launch->gridDimY, LIMIT(GRID_DIM_Y)) &&
           is_within(launch->gridDimZ, LIMIT(GRID_DIM_Z)) &&
           is_within(launch->blockDimX, LIMIT(BLOCK_DIM_X)) &&
           is_within(launch->blockDimY, LIMIT(BLOCK_DIM_Y)) &&
           is_within(launch->blockDimZ, LIMIT(BLOCK_DIM_Z)) &&
           launch->blockDimX * launch->blockDimY * launch->blockDimZ <= LIMIT(THREADS_PER_BLOCK);
}

CUresult cg_sim_work_kernel(struct cg_sim_work *work, const CUDA_KERNEL_NODE_PARAMS_v2 *given) {
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    CUkernel kernel = given->func ? cg_sim_kernel_of(given->func) : cg_sim_kernel_of(given->kern);
    if (!kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!has_legal_shape(given) || given->sharedMemBytes > kernel->dynamic_shared_limit ||
        (kernel->parameter_count && !given->kernelParams == !given->extra))
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_KERNEL, .launch.given = *given};
    work->launch.given.func = &kernel->function;
    work->launch.given.kern = kernel;
    return CUDA_SUCCESS;
}

static const char *packed_arguments(void **extra) {
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return extra[1];
    return NULL;
}

void **cg_sim_kernel_copy_arguments(const CUDA_KERNEL_NODE_PARAMS_v2 *launch) {
    CUkernel kernel = cg_sim_kernel_of(launch->kern);
    const char *packed = packed_arguments(launch->extra);
    if (!kernel || !kernel->parameter_count || (!packed && !launch->kernelParams))
        return NULL;
    const struct cg_sim_parameter *parameters = kernel->parameters;
    size_t count = kernel->parameter_count, table = cg_sim_round_up(count * sizeof(void *), 16);
    void **copy = cg_sim_new(table + parameters[count - 1].offset + parameters[count - 1].size);
    for (size_t i = 0; i < count; i++)
        copy[i] = memcpy((char *)copy + table + parameters[i].offset,
                         packed ? packed + parameters[i].offset : launch->kernelParams[i],
                         parameters[i].size);
    return copy;
}

/* Such an event may fire while its kernel runs, and does at the latest when the kernel ends. */
static CUresult record_events(const CUlaunchConfig *shape) {
    for (size_t i = 0; i < shape->numAttrs; i++) {
        const CUlaunchAttribute *each = &shape->attrs[i];
        if (each->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            CG_SIM_TRY(cg_sim_event_record(each->value.programmaticEvent.event, shape->hStream, 0));
#if CUDA_VERSION >= 12030
        if (each->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            CG_SIM_TRY(
                cg_sim_event_record(each->value.launchCompletionEvent.event, shape->hStream, 0));
#endif
    }
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *shape, CUfunction function, void **arguments,
                       void **extra) {
    struct cg_sim_work work;
    if (!shape)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_KERNEL_NODE_PARAMS_v2 given = {function,
                                        shape->gridDimX,
                                        shape->gridDimY,
                                        shape->gridDimZ,
                                        shape->blockDimX,
                                        shape->blockDimY,
                                        shape->blockDimZ,
                                        shape->sharedMemBytes,
                                        arguments,
                                        extra,
                                        NULL,
                                        NULL};
    CG_SIM_TRY(cg_sim_work_kernel(&work, &given));
    CUstream stream = shape->hStream;
    CG_SIM_TRY(cg_sim_stream_find(&stream));
    if (stream->context->device != cg_sim_context()->device)
        return CUDA_ERROR_INVALID_HANDLE;
    cg_sim_launch_take_effect(&work.launch);
    CG_SIM_TRY(cg_sim_stream_submit(shape->hStream, &work));
    return record_events(shape);
}

static CUresult set_attribute(CUkernel kernel, CUfunction_attribute attribute, unsigned value) {
    if (!kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return CUDA_SUCCESS;
    if (value > LIMIT(SHARED_MEMORY_PER_BLOCK_OPTIN))
        return CUDA_ERROR_INVALID_VALUE;
    kernel->dynamic_shared_limit = value;
    return CUDA_SUCCESS;
}

#define SHAPE_PARAMETERS                                                                           \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z, unsigned shared, CUstream stream
#define SHAPE                                                                                      \
    (&(CUlaunchConfig){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0})
#define ON_HANDLE(handle, tag, result)                                                             \
    (cg_sim_is(handle, tag) ? (result) : CUDA_ERROR_INVALID_HANDLE)

CG_SIM_TWINS(cuLaunchKernel, _ptsz,
             (CUfunction function, SHAPE_PARAMETERS, void **arguments, void **extra),
             launch(SHAPE, function, arguments, extra));
CG_SIM_TWINS(cuLaunchCooperativeKernel, _ptsz,
             (CUfunction function, SHAPE_PARAMETERS, void **arguments),
             launch(SHAPE, function, arguments, NULL));
CG_SIM_TWINS(cuLaunchKernelEx, _ptsz,
             (const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra),
             launch(shape, function, arguments, extra));
CG_SIM_ENTRY(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value),
             set_attribute(cg_sim_kernel_of(function), attribute, value));
CG_SIM_ENTRY(cuKernelGetFunction, (CUfunction * out, CUkernel kernel),
             ON_HANDLE(kernel, CG_SIM_TAG_KERNEL, CG_SIM_GIVE(out, &kernel->function)));

#if CUDA_VERSION >= 12030
CG_SIM_DEFINE(CG_SIM_HEALTH, false, cuFuncGetName, (const char **out, CUfunction function),
              ON_HANDLE(function, CG_SIM_TAG_FUNCTION, CG_SIM_GIVE(out, function->kernel->name)));
CG_SIM_FREE_ENTRY(cuKernelGetName, (const char **out, CUkernel kernel),
                  ON_HANDLE(kernel, CG_SIM_TAG_KERNEL, CG_SIM_GIVE(out, kernel->name)));
#endif

#if CUDA_VERSION >= 12040
static CUresult get_parameter(CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    if (!kernel->knows_parameters)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (index >= kernel->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    (void)CG_SIM_GIVE(size, kernel->parameters[index].size);
    return CG_SIM_GIVE(offset, kernel->parameters[index].offset);
}

CG_SIM_FREE_ENTRY(cuFuncGetParamInfo,
                  (CUfunction function, size_t index, size_t *offset, size_t *size),
                  ON_HANDLE(function, CG_SIM_TAG_FUNCTION,
                            get_parameter(function->kernel, index, offset, size)));
CG_SIM_FREE_ENTRY(cuKernelGetParamInfo,
                  (CUkernel kernel, size_t index, size_t *offset, size_t *size),
                  ON_HANDLE(kernel, CG_SIM_TAG_KERNEL, get_parameter(kernel, index, offset, size)));
#endif
