#include "hooks/cuda/kernel.h"

#include "base/intern.h"
#include "base/map.h"
#include "hooks/cuda/handle.h"
#include "hooks/cuda/recorded.h"
#include "hooks/cuda/stream.h"
#include "model/mangling.h"
#include "model/reach.h"
#include "model/sample.h"
#include "report/summary.h"
#include <string.h>

enum {
    KNOWN_PARAMETERS = 128,
    LARGE_STRUCT_BYTES = 256,
    LOWEST_ADDRESS = 1 << 20
};

struct signature {
    const char *name;
    bool is_known;
    bool is_collective; /* it waits for other devices' kernels */
    uint16_t parameter_count;
    uint16_t parameter_bytes[KNOWN_PARAMETERS];
    struct cg_pointee pointees[KNOWN_PARAMETERS];
};

struct kernel {
    struct cg_map_node node;
    _Atomic unsigned generation;
    struct signature signature;
};

static struct cg_map kernels;
static _Atomic unsigned generation = 1;

void cg_kernels_forget(void) {
    generation++;
}

/* The handle is a CUkernel or a CUfunction. */
CG_COLD static struct signature ask_signature(void *handle) {
    struct signature signature = {0};
    const char *name = NULL;
    if (cg_run.has_compute_sanitizer)
        return signature; /* it counts each failed probe as an error of the program's */
    bool is_kernel = cg_cuda.kernel_name(&name, handle) == CUDA_SUCCESS;
    if (!is_kernel && cg_cuda.function_name(&name, handle) != CUDA_SUCCESS)
        return signature;
    signature.name = cg_intern(name); /* the driver's string goes with its module */
    signature.is_collective = name && (strstr(name, "nccl") || strstr(name, "nvshmem"));
    size_t offset = 0;
    size_t bytes = 0;
    CUresult error = CUDA_SUCCESS;
    while (signature.parameter_count < KNOWN_PARAMETERS &&
           !(error = (is_kernel ? cg_cuda.kernel_parameter : cg_cuda.function_parameter)(
                 handle, signature.parameter_count, &offset, &bytes)))
        signature.parameter_bytes[signature.parameter_count++] = (uint16_t)bytes;
    signature.is_known = error == CUDA_ERROR_INVALID_VALUE; /* what lies past the last parameter */
    cg_mangling_read(name, signature.pointees, signature.parameter_count);
    return signature;
}

CG_NOINLINE static const struct signature *learn_signature(void *handle) {
    struct kernel *kernel =
        handle ? cg_map_obtain(&kernels, (uintptr_t)handle, sizeof *kernel, NULL, NULL) : NULL;
    if (!kernel)
        return NULL;
    unsigned now = atomic_load_explicit(&generation, memory_order_relaxed);
    if (atomic_load_explicit(&kernel->generation, memory_order_acquire) != now) {
        kernel->signature = ask_signature(handle); /* a racing thread stores the same */
        atomic_store_explicit(&kernel->generation, now, memory_order_release);
    }
    return &kernel->signature;
}

CG_INLINE const struct signature *signature_of(void *handle) {
    const struct kernel *kernel = handle ? cg_map_peek(&kernels, (uintptr_t)handle) : NULL;
    return CG_LIKELY(kernel && kernel->generation == generation) ? &kernel->signature
                                                                 : learn_signature(handle);
}

CG_INLINE void collect_word(struct cg_arguments *arguments, const char *bytes, bool is_whole) {
    uintptr_t word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    if (word < LOWEST_ADDRESS || word >> 48) {
        arguments->has_null |= !word && is_whole;
    } else {
        arguments->whole_arguments |= (uint32_t)is_whole << arguments->pointer_count;
        arguments->element_bytes[arguments->pointer_count] = 0;
        arguments->pointers[arguments->pointer_count++] = word;
    }
}

/* What the list has no room for is only searched for host memory. A packed struct has its pointers
 * anywhere: an odd size gives it away, and others are sampled. */
CG_INLINE void collect(const struct cg_call *call, struct cg_arguments *arguments,
                       const char *bytes, size_t size) {
    const size_t word = sizeof(uintptr_t);
    size_t at = 0;
    size_t first = arguments->pointer_count;
    for (; bytes && at + word <= size && arguments->pointer_count < CG_LAUNCH_POINTERS; at += word)
        collect_word(arguments, bytes + at, size == word);
    if (size > LARGE_STRUCT_BYTES)
        arguments->in_large_struct |=
            (uint32_t)((1ULL << arguments->pointer_count) - (1ULL << first));
    if (bytes && size > word && (size % word || cg_sample(CG_SAMPLE_ADDRESSES, call->site, 0)))
        arguments->reaches_host |= cg_reach_note_arguments(call, bytes, size, at, 1);
    else if (bytes && at + word <= size)
        arguments->reaches_host |= cg_reach_note_arguments(call, bytes + at, size - at, 0, word);
}

CG_NOINLINE static void collect_from_extra(const struct cg_call *call,
                                           struct cg_arguments *arguments, void **extra) {
    const char *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE;
         extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    if (size)
        collect(call, arguments, buffer, *size);
}

CG_INLINE void describe(struct cg_arguments *arguments, size_t index, struct cg_pointee pointee) {
    arguments->has_direction |= 1U << index;
    arguments->reads_only |= (uint32_t)pointee.is_const << index;
    arguments->is_volatile |= (uint32_t)pointee.is_volatile << index;
    arguments->element_bytes[index] = pointee.bytes;
}

CG_INLINE void read_arguments(const struct cg_call *call, struct cg_arguments *arguments,
                              const struct signature *signature, void **parameters, void **extra) {
    arguments->pointer_count = arguments->whole_arguments = arguments->in_large_struct = 0;
    arguments->has_direction = arguments->reads_only = arguments->is_volatile = 0;
    arguments->has_null = false;
    arguments->reaches_host = signature && signature->is_collective;
    arguments->is_unread = parameters && !(signature && signature->is_known);
    for (size_t i = 0; parameters && signature && i < signature->parameter_count; i++) {
        size_t index = arguments->pointer_count;
        collect(call, arguments, parameters[i], signature->parameter_bytes[i]);
        if (arguments->pointer_count > index && signature->pointees[i].is_known)
            describe(arguments, index, signature->pointees[i]);
    }
    if (!parameters && extra)
        collect_from_extra(call, arguments, extra);
}

static void add_once(struct cg_arguments *arguments, uintptr_t address) {
    for (size_t i = 0; i < arguments->pointer_count; i++)
        if (arguments->pointers[i] == address)
            return;
    if (arguments->pointer_count < CG_LAUNCH_POINTERS)
        arguments->pointers[arguments->pointer_count++] = address;
}

const char *cg_kernel_read_node(const struct cg_call *call, struct cg_arguments *arguments,
                                const CUDA_KERNEL_NODE_PARAMS_v2 *kernel) {
    const struct signature *signature =
        signature_of(kernel->func ? (void *)kernel->func : (void *)kernel->kern);
    read_arguments(call, arguments, signature, kernel->kernelParams, kernel->extra);
    return signature ? signature->name : NULL;
}

CG_NOINLINE void cg_kernel_note_node(const struct cg_call *call,
                                     const CUDA_KERNEL_NODE_PARAMS_v2 *kernel) {
    struct cg_arguments arguments;
    const char *name = cg_kernel_read_node(call, &arguments, kernel);
    cg_recorded_note_kernel(call, name, &arguments);
}

void cg_kernel_add_host_arguments(const struct cg_call *call, struct cg_arguments *all,
                                  const CUDA_KERNEL_NODE_PARAMS_v2 *kernel) {
    struct cg_launch launch;
    cg_sample_anew(CG_SAMPLE_ADDRESSES, call->site); /* one call makes many nodes */
    cg_kernel_read_node(call, &launch.arguments, kernel);
    launch.arguments.whole_arguments = 0; /* the blocks of a graph may come and go until it runs */
    cg_launch_resolve(&launch);
    all->reaches_host |= launch.reaches_host;
    all->is_unread |= launch.arguments.is_unread;
    for (size_t i = 0; i < launch.record_count; i++)
        if (launch.records[i]->block.space != CG_SPACE_DEVICE)
            add_once(all, launch.records[i]->block.start);
        else
            launch.records[i]->is_in_table = true; /* no launch of the graph lists it */
}

CG_NOINLINE static void forget_recorded_events(const CUlaunchConfig *config) {
    enum {
        LAUNCH_COMPLETION_EVENT = 12 /* toolkits before 12.3 do not declare it */
    };
    for (const CUlaunchAttribute *each = config->attrs;
         each && each < config->attrs + config->numAttrs; each++)
        if (each->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
            (int)each->id == LAUNCH_COMPLETION_EVENT)
            cg_forget_event(each->value.programmaticEvent.event); /* both begin with it */
}

CG_HOT bool cg_on_launch(struct cg_hook *hook, const CUlaunchConfig *config, void *kernel,
                         void **parameters, void **extra) {
    cg_hook_use_stream(hook, config ? config->hStream : NULL);
    const struct signature *signature = signature_of(kernel);
    struct cg_launch *launch = &hook->launch;
    launch->kernel = hook->past->kernel = signature ? signature->name : NULL;
    hook->launch_config = config;
    if (parameters && signature && cg_sample(CG_SAMPLE_LAUNCH_LIST, hook->call.site, 0) &&
        !cg_event_will_read_list(&hook->call, parameters, signature->parameter_bytes,
                                 signature->parameter_count))
        return false;
    if (config && config->numAttrs)
        forget_recorded_events(config);
    if (hook->call.is_captured) {
        cg_kernel_note_node(&hook->call, &(CUDA_KERNEL_NODE_PARAMS_v2){.func = kernel,
                                                                       .kernelParams = parameters,
                                                                       .extra = extra});
        return true;
    }
    launch->threads = config ? (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ *
                                   config->blockDimX * config->blockDimY * config->blockDimZ
                             : 0;
    read_arguments(&hook->call, &launch->arguments, signature, parameters, extra);
    cg_event_will_launch(&hook->call, launch);
    return true;
}

CG_COLD static void judge_refusal(const struct cg_hook *hook) {
    if (hook->launch_config && cg_hook_compare_devices(hook, hook->call.stream_handle, NULL))
        return;
    const CUlaunchConfig shape = hook->launch_config ? *hook->launch_config : (CUlaunchConfig){0};
    cg_event_launch_failed(&hook->call, hook->result,
                           (unsigned[]){shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                           (unsigned[]){shape.blockDimX, shape.blockDimY, shape.blockDimZ});
}

CG_HOT void cg_after_launch(struct cg_hook *hook) {
    if (hook->result)
        judge_refusal(hook);
    else if (!hook->call.is_captured)
        cg_event_launched(&hook->call, &hook->launch);
}
