#include "hooks/cuda/handle.h"

#include "events/handles.h"
#include "hooks/cuda/stream.h"

static int current_device(void) {
    CUdevice device = 0;
    return cg_cuda.current_device(&device) == CUDA_SUCCESS ? device : CG_NO_DEVICE;
}

static void announce(struct cg_hook *hook, enum cg_handle_kind kind, const void *result,
                     bool is_in_context) {
    uintptr_t value = 0;
    if (!hook->result && result)
        __builtin_memcpy(&value, result, sizeof value);
    if (value)
        cg_event_handle_made(
            &hook->call,
            &(struct cg_handle){.value = value,
                                .kind = kind,
                                .device = is_in_context ? current_device() : CG_NO_DEVICE,
                                .context = is_in_context ? cg_current_context() : NULL,
                                .made = {hook->call.entry, hook->call.site}});
}

void cg_after_make(struct cg_hook *hook, enum cg_handle_kind kind, const void *result) {
    announce(hook, kind, result, kind == CG_STREAM || kind == CG_EVENT);
}

void cg_after_make_elsewhere(struct cg_hook *hook, enum cg_handle_kind kind, const void *result) {
    announce(hook, kind, result, false);
}

void cg_after_lend(struct cg_hook *hook, const CUgraph *result) {
    if (!hook->result && result && cg_handle_is_destroyed((uintptr_t)*result))
        cg_handle_forget((uintptr_t)*result);
    cg_hook_hide(hook);
}

static CUresult refuse(void) {
    return CUDA_ERROR_INVALID_HANDLE;
}

bool cg_hook_is_refused(const struct cg_hook *hook) {
    return hook->real == (void *)refuse;
}

bool cg_on_use(struct cg_hook *hook, enum cg_handle_kind kind, const void *handle) {
    enum cg_handle_verdict verdict = cg_event_will_use_handle(&hook->call, (uintptr_t)handle, kind);
    if (verdict == CG_HANDLE_REFUSED)
        hook->real = (void *)refuse;
    else if (verdict == CG_HANDLE_DOUBTED && cg_handle_find((uintptr_t)handle, &hook->doubted))
        hook->has_doubt = hook->doubted.destroyed.entry;
    return true;
}

bool cg_on_destroy(struct cg_hook *hook, enum cg_handle_kind kind, const void *handle) {
    cg_on_use(hook, kind, handle);
    if (handle && !cg_hook_is_refused(hook))
        cg_event_will_destroy_handle(&hook->call, (uintptr_t)handle, kind);
    return true;
}

void cg_after_destroy(struct cg_hook *hook, const void *handle) {
    if (hook->result && handle && !cg_hook_is_refused(hook))
        cg_handle_forget((uintptr_t)handle);
}

void cg_hook_settle_doubt(struct cg_hook *hook) {
    if (cg_hook_is_refused(hook))
        return;
    struct cg_handle now;
    bool is_accepted = !hook->result || hook->result == CUDA_ERROR_NOT_READY;
    if (is_accepted && cg_handle_find(hook->doubted.value, &now) &&
        now.destroyed.site == hook->doubted.destroyed.site)
        cg_handle_forget(now.value);
    cg_event_doubted_handle_used(&hook->call, &hook->doubted, hook->result);
}

bool cg_hook_compare_devices(const struct cg_hook *hook, const void *handle, const void *other) {
    return hook->result == CUDA_ERROR_INVALID_HANDLE &&
           (cg_hook_is_refused(hook) ||
            cg_event_handles_refused(&hook->call, hook->result, (uintptr_t)handle, (uintptr_t)other,
                                     current_device()));
}
