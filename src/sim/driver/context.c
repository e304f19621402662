#include "sim/driver/context.h"
#include "sim/driver/block.h"
#include "sim/driver/capture.h"
#include "sim/driver/stream.h"

enum {
    STACK_DEPTH = 32
};

static struct CUctx_st primaries[CG_SIM_DEVICES] = {{.tag = CG_SIM_TAG_CONTEXT},
                                                    {.tag = CG_SIM_TAG_CONTEXT, .device = 1}};
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local size_t depth;

CUcontext cg_sim_context(void) {
    return depth ? stack[depth - 1] : NULL;
}

static bool is_primary(CUcontext context) {
    return context == &primaries[context->device];
}

static void activate(CUcontext context) {
    if (context->id)
        return;
    context->id = cg_sim_new_id();
    context->legacy = cg_sim_queue_create(context, 0);
    context->limits[CU_LIMIT_STACK_SIZE] = 1024;
    context->limits[CU_LIMIT_PRINTF_FIFO_SIZE] = context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = 8
                                                                                              << 20;
}

static void deactivate(CUcontext context) {
    cg_sim_capture_forget_all_in(context);
    context->id = 0;
    cg_sim_list_clear(&context->peers);
    cg_sim_queue_abandon(context);
    cg_sim_queue_release(context->legacy);
    context->legacy = NULL;
    cg_sim_block_destroy_all_of(context);
}

static CUresult check(CUcontext context) {
    if (!cg_sim_is(context, CG_SIM_TAG_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cg_sim_context_check(void) {
    return check(cg_sim_context());
}

static CUresult push(CUcontext context) {
    if (!cg_sim_is(context, CG_SIM_TAG_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == STACK_DEPTH)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *out) {
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    (void)CG_SIM_GIVE(out, cg_sim_context());
    depth--;
    return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context) {
    if (context && !cg_sim_is(context, CG_SIM_TAG_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    pop(NULL);
    return context ? push(context) : CUDA_SUCCESS;
}

static CUresult create(CUcontext *out, unsigned flags, CUdevice device) {
    if (!out || !cg_sim_is_device(device))
        return CG_SIM_ON_DEVICE(CUDA_ERROR_INVALID_VALUE);
    *out = cg_sim_new(sizeof **out);
    **out = (struct CUctx_st){.tag = CG_SIM_TAG_CONTEXT, .device = device, .flags = flags};
    activate(*out);
    return push(*out);
}

static CUresult destroy(CUcontext context) {
    if (cg_sim_is(context, CG_SIM_TAG_CONTEXT) && is_primary(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    CG_SIM_TRY(check(context));
    cg_sim_queue_finish(context);
    deactivate(context);
    return context == cg_sim_context() ? pop(NULL) : CUDA_SUCCESS;
}

static CUresult attach(CUcontext *out) {
    cg_sim_context()->attachments++;
    return CG_SIM_GIVE(out, cg_sim_context());
}

static CUresult detach(CUcontext context) {
    if (!context || context != cg_sim_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    return is_primary(context) || context->attachments-- ? CUDA_SUCCESS : destroy(context);
}

static CUresult retain_primary(CUcontext *out, CUcontext primary) {
    CG_SIM_TRY(CG_SIM_GIVE(out, primary));
    primary->references++;
    activate(primary);
    return CUDA_SUCCESS;
}

/* The last release comes at exit, when queued work may name memory that is gone: it is dropped. */
static CUresult release_primary(CUcontext primary) {
    if (!primary->references)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary->references == 0)
        deactivate(primary);
    return CUDA_SUCCESS;
}

static CUresult reset_primary(CUcontext primary) {
    cg_sim_queue_finish(primary);
    deactivate(primary);
    return CUDA_SUCCESS;
}

static CUresult get_primary_state(CUcontext primary, unsigned *flags, int *active) {
    CG_SIM_TRY(CG_SIM_GIVE(flags, primary->flags));
    return CG_SIM_GIVE(active, primary->id != 0);
}

static CUcontext or_current(CUcontext context) {
    return context ? context : cg_sim_context();
}

static CUresult synchronise(CUcontext context) {
    CG_SIM_TRY(check(context));
    CG_SIM_TRY(cg_sim_capture_check_context(context));
    return cg_sim_queue_finish(context);
}

static CUresult get_device(CUdevice *out, CUcontext context) {
    CG_SIM_TRY(check(context));
    return CG_SIM_GIVE(out, context->device);
}

static CUresult get_id(CUcontext context, unsigned long long *out) {
    CG_SIM_TRY(check(context));
    return CG_SIM_GIVE(out, context->id);
}

static CUresult get_priorities(int *least, int *greatest) {
    (void)CG_SIM_GIVE(least, 0);
    (void)CG_SIM_GIVE(greatest, CG_SIM_GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}

static CUresult enable_peer(CUcontext context, CUcontext peer) {
    CG_SIM_TRY(check(peer));
    if (peer->device == context->device)
        return CUDA_ERROR_INVALID_DEVICE;
    if (cg_sim_list_has(&context->peers, (void *)peer->id))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    cg_sim_list_add(&context->peers, (void *)peer->id);
    return CUDA_SUCCESS;
}

static CUresult disable_peer(CUcontext context, CUcontext peer) {
    CG_SIM_TRY(check(peer));
    if (!cg_sim_list_has(&context->peers, (void *)peer->id))
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    cg_sim_list_remove(&context->peers, (void *)peer->id);
    return CUDA_SUCCESS;
}

#define ON_LIMIT(result) ((unsigned)limit < CG_SIM_LIMITS ? (result) : CUDA_ERROR_UNSUPPORTED_LIMIT)

CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxRetain, (CUcontext * out, CUdevice device),
                  CG_SIM_ON_DEVICE(retain_primary(out, &primaries[device])));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxRelease, (CUdevice device),
                  CG_SIM_ON_DEVICE(release_primary(&primaries[device])));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxRelease_v2, (CUdevice device),
                  CG_SIM_ON_DEVICE(release_primary(&primaries[device])));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxReset, (CUdevice device),
                  CG_SIM_ON_DEVICE(reset_primary(&primaries[device])));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxReset_v2, (CUdevice device),
                  CG_SIM_ON_DEVICE(reset_primary(&primaries[device])));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active),
                  CG_SIM_ON_DEVICE(get_primary_state(&primaries[device], flags, active)));
CG_SIM_FREE_ENTRY(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags),
                  CG_SIM_ON_DEVICE((primaries[device].flags = flags, CUDA_SUCCESS)));
CG_SIM_FREE_ENTRY(cuCtxCreate_v2, (CUcontext * out, unsigned flags, CUdevice device),
                  create(out, flags, device));
CG_SIM_FREE_ENTRY(cuCtxCreate_v3,
                  (CUcontext * out, CUexecAffinityParam *affinity, int count, unsigned flags,
                   CUdevice device),
                  (void)affinity, (void)count, create(out, flags, device));
CG_SIM_FREE_ENTRY(cuCtxDestroy_v2, (CUcontext context), destroy(context));
CG_SIM_ENTRY(cuCtxAttach, (CUcontext * out, unsigned flags),
             flags ? CUDA_ERROR_INVALID_VALUE : attach(out));
CG_SIM_ENTRY(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags),
             flags ? CUDA_ERROR_INVALID_VALUE : enable_peer(cg_sim_context(), peer));
CG_SIM_ENTRY(cuCtxDisablePeerAccess, (CUcontext peer), disable_peer(cg_sim_context(), peer));
CG_SIM_ENTRY(cuCtxDetach, (CUcontext context), detach(context));
CG_SIM_FREE_ENTRY(cuCtxPushCurrent_v2, (CUcontext context), push(context));
CG_SIM_FREE_ENTRY(cuCtxPopCurrent_v2, (CUcontext * out), pop(out));
CG_SIM_FREE_ENTRY(cuCtxGetCurrent, (CUcontext * out), CG_SIM_GIVE(out, cg_sim_context()));
CG_SIM_FREE_ENTRY(cuCtxSetCurrent, (CUcontext context), set_current(context));
CG_SIM_FREE_ENTRY(cuCtxGetDevice, (CUdevice * out), get_device(out, cg_sim_context()));
CG_SIM_FREE_ENTRY(cuCtxGetId, (CUcontext context, unsigned long long *out),
                  get_id(or_current(context), out));
CG_SIM_ENTRY(cuCtxGetFlags, (unsigned *out),
             CG_SIM_GIVE(out, cg_sim_context()->flags | CU_CTX_MAP_HOST));
CG_SIM_ENTRY(cuCtxSynchronize, (void), synchronise(cg_sim_context()));
CG_SIM_ENTRY(cuCtxGetStreamPriorityRange, (int *least, int *greatest),
             get_priorities(least, greatest));
CG_SIM_ENTRY(cuCtxGetLimit, (size_t * out, CUlimit limit),
             ON_LIMIT(CG_SIM_GIVE(out, cg_sim_context()->limits[limit])));
CG_SIM_ENTRY(cuCtxSetLimit, (CUlimit limit, size_t value),
             ON_LIMIT((cg_sim_context()->limits[limit] = value, CUDA_SUCCESS)));
#if CUDA_VERSION >= 12050
CG_SIM_FREE_ENTRY(cuCtxCreate_v4,
                  (CUcontext * out, CUctxCreateParams *options, unsigned flags, CUdevice device),
                  (void)options, create(out, flags, device));
#endif
#if CUDA_VERSION >= 13000
CG_SIM_DEFINE(CG_SIM_HEALTH, false, cuCtxSynchronize_v2, (CUcontext context),
              synchronise(or_current(context)));
CG_SIM_FREE_ENTRY(cuCtxGetDevice_v2, (CUdevice * out, CUcontext context),
                  get_device(out, or_current(context)));
#endif
