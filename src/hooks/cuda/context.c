#include "hooks/cuda/context.h"

#include "hooks/cuda/capture.h"
#include "hooks/cuda/kernel.h"
#include "hooks/cuda/side_stream.h"
#include "hooks/cuda/stream.h"
#include "model/handle.h"

enum {
    COUNTED_DEVICES = 64
};

/* The retains that cuguard saw. There may be more, so zero only means "perhaps the last". */
static _Atomic int retains[COUNTED_DEVICES];

bool cg_on_context_end(struct cg_hook *hook, CUcontext context) {
    hook->context = context;
    if (context)
        hook->claimed = cg_event_context_may_end(&hook->call, context);
    return true;
}

static void settle(struct cg_hook *hook, bool has_ended) {
    if (!hook->context)
        return;
    if (has_ended) {
        cg_captures_end_in(cg_context_of(hook->context));
        cg_side_streams_forget(hook->context);
        cg_kernels_forget();
        cg_handles_end_with(hook->context);
        cg_order_context_done(cg_context_of(hook->context), cg_moment_now());
    }
    cg_event_context_settled(&hook->call, hook->claimed, has_ended);
}

void cg_after_context_end(struct cg_hook *hook) {
    settle(hook, !hook->result);
}

/* Only the last detach ends a context, and with that it stops being current. */
void cg_after_detach(struct cg_hook *hook) {
    settle(hook, !hook->result && cg_current_context() != hook->context);
}

static bool is_active(CUdevice device) {
    unsigned flags = 0;
    int active = 0;
    return cg_cuda.primary_state(device, &flags, &active) == CUDA_SUCCESS && active;
}

static CUcontext primary_context(CUdevice device) {
    CUcontext context = NULL;
    if (!is_active(device) || cg_cuda.retain_primary(&context, device) != CUDA_SUCCESS)
        return NULL;
    cg_cuda.release_primary(device);
    return context;
}

static bool is_counted(CUdevice device) {
    return device >= 0 && device < COUNTED_DEVICES;
}

void cg_after_retain(struct cg_hook *hook, CUdevice device) {
    if (!hook->result && is_counted(device))
        retains[device]++;
}

bool cg_on_primary_reset(struct cg_hook *hook, CUdevice device) {
    return cg_on_context_end(hook, primary_context(device));
}

bool cg_on_primary_release(struct cg_hook *hook, CUdevice device) {
    int left = is_counted(device) ? --retains[device] : 0;
    if (left < 0)
        retains[device]++;
    return left > 0 ? cg_on_context_end(hook, NULL) : cg_on_primary_reset(hook, device);
}

void cg_after_primary_release(struct cg_hook *hook, CUdevice device) {
    settle(hook, hook->context && !is_active(device));
}
