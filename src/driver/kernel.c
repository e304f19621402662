#include "driver/kernel.h"

#include "base/intern.h"
#include "base/map.h"
#include "driver/stream.h"
#include "report/summary.h"

/* Only the first words of a large argument list are searched for addresses. */
enum {
    KNOWN_PARAMETERS = 32,
    SEARCHED_WORDS = 64,
    LOWEST_ADDRESS = 1 << 20
};

struct signature {
    const char *name;
    bool is_known;
    uint16_t parameter_count;
    uint16_t parameter_bytes[KNOWN_PARAMETERS];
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
    size_t offset = 0;
    size_t bytes = 0;
    CUresult error = CUDA_SUCCESS;
    while (signature.parameter_count < KNOWN_PARAMETERS &&
           !(error = (is_kernel ? cg_cuda.kernel_parameter : cg_cuda.function_parameter)(
                 handle, signature.parameter_count, &offset, &bytes)))
        signature.parameter_bytes[signature.parameter_count++] = (uint16_t)bytes;
    signature.is_known = error == CUDA_ERROR_INVALID_VALUE; /* what lies past the last parameter */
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

CG_INLINE void collect_word(struct cg_launch *launch, const char *bytes, bool is_whole_argument) {
    uintptr_t word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    if (word < LOWEST_ADDRESS || word >> 48) {
        launch->strays.has_null |= !word && is_whole_argument;
    } else if (launch->pointer_count < CG_LAUNCH_POINTERS) {
        launch->whole_arguments |= (uint32_t)is_whole_argument << launch->pointer_count;
        launch->pointers[launch->pointer_count++] = word;
    }
}

/* Returns how many words it searched. */
CG_INLINE size_t collect_pointers(struct cg_launch *launch, const char *bytes, size_t size,
                                  size_t max_words) {
    if (size < sizeof(uintptr_t) || !bytes || !max_words)
        return 0;
    if (size == sizeof(uintptr_t)) {
        collect_word(launch, bytes, true);
        return 1;
    }
    size_t words = cg_min(size / sizeof(uintptr_t), max_words);
    for (size_t i = 0; i < words; i++)
        collect_word(launch, bytes + i * sizeof(uintptr_t), false);
    return words;
}

CG_NOINLINE static void collect_from_extra(struct cg_launch *launch, void **extra) {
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
        collect_pointers(launch, buffer, *size, SEARCHED_WORDS);
}

CG_INLINE void collect_arguments(struct cg_launch *launch, const struct signature *signature,
                                 void **parameters, void **extra) {
    launch->pointer_count = 0;
    launch->whole_arguments = 0;
    launch->strays = (struct cg_strays){0};
    /* A kernel whose arguments cannot be read may have been given anything. */
    launch->reaches_host = parameters && !(signature && signature->is_known);
    size_t words_left = SEARCHED_WORDS;
    for (size_t i = 0; parameters && signature && i < signature->parameter_count; i++)
        words_left -=
            collect_pointers(launch, parameters[i], signature->parameter_bytes[i], words_left);
    if (!parameters && extra)
        collect_from_extra(launch, extra);
}

bool cg_kernel_reaches_host(void *kernel, void **parameters, void **extra) {
    struct cg_launch launch;
    collect_arguments(&launch, signature_of(kernel), parameters, extra);
    for (size_t i = 0; i < launch.pointer_count; i++) {
        const struct cg_cuda_block *record = cg_cuda_block_at(launch.pointers[i]);
        launch.reaches_host |= record ? record->block.space != CG_SPACE_DEVICE
                                      : cg_registered_block_in(launch.pointers[i], 1) != NULL;
    }
    return launch.reaches_host;
}

CG_HOT bool cg_on_launch(struct cg_hook *hook, const CUlaunchConfig *config, void *kernel,
                         void **parameters, void **extra) {
    cg_hook_use_stream(hook, config ? config->hStream : NULL);
    const struct signature *signature = signature_of(kernel);
    struct cg_launch *launch = &hook->launch;
    launch->kernel = hook->past->kernel = signature ? signature->name : NULL;
    launch->queue = cg_hook_queue(hook);
    hook->launch_config = config;
    if (hook->is_captured)
        return true;

    collect_arguments(launch, signature, parameters, extra);
    cg_launch_prepare(&hook->call, launch);
    return true;
}

CG_COLD static void judge_refusal(const struct cg_hook *hook) {
    const CUlaunchConfig shape = hook->launch_config ? *hook->launch_config : (CUlaunchConfig){0};
    cg_launch_refused(&hook->call, (unsigned[]){shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                      (unsigned[]){shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                      hook->result);
}

CG_HOT void cg_after_launch(struct cg_hook *hook) {
    if (hook->result)
        judge_refusal(hook);
    else if (!hook->is_captured)
        cg_launch_queued(&hook->call, &hook->launch);
}
