#include "check/lifetime/handles.h"

#include "base/text.h"
#include "model/services.h"
#include "report/report.h"
#include "report/suppress/suppress.h"

enum {
    ERROR_INVALID_HANDLE = 400,
    ERROR_CONTEXT_DESTROYED = 709
};

static const char *const nouns[] = {[CG_STREAM] = "a stream",
                                    [CG_EVENT] = "an event",
                                    [CG_GRAPH] = "a graph",
                                    [CG_EXECUTABLE_GRAPH] = "an executable graph"};

static void relate(struct cg_finding *finding, enum cg_role role, struct cg_handle_call call) {
    if (call.entry)
        cg_finding_relate(
            finding, (struct cg_related){.role = role, .entry = call.entry, .site = call.site});
}

static struct cg_finding finding_about(const struct cg_call *call, enum cg_problem problem,
                                       const struct cg_handle *handle) {
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.detail = nouns[handle->kind];
    relate(&finding, CG_ROLE_DESTROYED, handle->destroyed);
    relate(&finding, CG_ROLE_CREATED, handle->made);
    return finding;
}

enum cg_handle_verdict cg_handles_check(const struct cg_call *call, uintptr_t value,
                                        enum cg_handle_kind kind) {
    struct cg_handle handle;
    if (!cg_handle_find(value, &handle) || !handle.destroyed.entry || handle.kind != kind)
        return CG_HANDLE_GO;
    struct cg_block object;
    if (!cg_handle_object(value, &object) || !object.is_freed)
        return CG_HANDLE_DOUBTED;
    struct cg_finding finding = finding_about(call, CG_HANDLE_DESTROYED, &handle);
    finding.stopped = true;
    cg_report(&finding);
    return cg_suppression_was_used() ? CG_HANDLE_GO : CG_HANDLE_REFUSED;
}

/* A bad graph is an invalid value, but so is a bad node for a conditional's body, made unseen. */
static bool blames_handle(const struct cg_call *call, const struct cg_handle *handle, int error) {
    if (handle->kind == CG_STREAM || handle->kind == CG_EVENT)
        return error == ERROR_INVALID_HANDLE || error == ERROR_CONTEXT_DESTROYED;
    return (error == ERROR_INVALID_HANDLE || error == CG_ERROR_INVALID_VALUE) &&
           !cg_starts_with(call->entry, "cuGraphAdd");
}

void cg_handles_settle_doubt(const struct cg_call *call, const struct cg_handle *handle,
                             int error) {
    if (blames_handle(call, handle, error)) {
        const struct cg_finding finding = finding_about(call, CG_HANDLE_DESTROYED, handle);
        cg_report(&finding);
    } else {
        cg_count(CG_COUNT_REUSED_HANDLES);
    }
}

bool cg_handles_explain_refusal(const struct cg_call *call, int error, uintptr_t value,
                                uintptr_t other, int current_device) {
    struct cg_handle handle;
    struct cg_handle partner = {.device = current_device};
    if (error != ERROR_INVALID_HANDLE || !cg_handle_find(value, &handle) ||
        (other > CG_LAST_DEFAULT_STREAM && !cg_handle_find(other, &partner)) ||
        handle.destroyed.entry || partner.destroyed.entry || handle.device == CG_NO_DEVICE ||
        partner.device == CG_NO_DEVICE || handle.device == partner.device)
        return false;
    struct cg_finding finding = finding_about(call, CG_HANDLE_OF_OTHER_DEVICE, &handle);
    finding.devices.own = handle.device;
    finding.devices.other = partner.device;
    finding.devices.partner = partner.value ? nouns[partner.kind] : NULL;
    relate(&finding, CG_ROLE_OTHER_HANDLE, partner.made);
    cg_report(&finding);
    return true;
}
