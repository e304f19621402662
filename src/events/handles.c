#include "events/handles.h"

#include "check/leak/leak.h"
#include "check/lifetime/handles.h"

void cg_event_handle_made(const struct cg_call *call, const struct cg_handle *handle) {
    cg_handle_made(handle);
    cg_leaks_handle_made(call);
}

void cg_event_will_destroy_handle(const struct cg_call *call, uintptr_t value,
                                  enum cg_handle_kind kind) {
    cg_leaks_released(
        &(struct cg_block){.start = value, .allocated = cg_handle_destroyed(call, value, kind)});
}

void cg_event_handle_given_away(uintptr_t value) {
    struct cg_handle handle;
    if (cg_handle_find(value, &handle) && !handle.destroyed.entry)
        cg_leaks_released(&(struct cg_block){.start = value, .allocated = handle.made.site});
    cg_handle_forget(value);
}

enum cg_handle_verdict cg_event_will_use_handle(const struct cg_call *call, uintptr_t value,
                                                enum cg_handle_kind kind) {
    cg_leaks_used(value);
    return cg_handle_is_destroyed(value) ? cg_handles_check(call, value, kind) : CG_HANDLE_GO;
}

CG_HOT void cg_event_will_use_live_handle(uintptr_t value) {
    cg_leaks_used(value);
}

void cg_event_doubted_handle_used(const struct cg_call *call, const struct cg_handle *handle,
                                  int error) {
    cg_handles_settle_doubt(call, handle, error);
}

bool cg_event_handles_refused(const struct cg_call *call, int error, uintptr_t value,
                              uintptr_t other, int current_device) {
    return cg_handles_explain_refusal(call, error, value, other, current_device);
}
