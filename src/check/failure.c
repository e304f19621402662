#include "check/failure.h"

#include "base/thread.h"
#include "check/census.h"
#include "check/fault.h"
#include "check/services.h"
#include "report/report.h"
#include "report/summary.h"

enum {
    ERROR_NOT_INITIALISED = 3,
    ERROR_SHUTTING_DOWN = 4,
    ERROR_NO_CONTEXT = 201,
    ERROR_CONTEXT_DESTROYED = 709
};

struct failed_allocation {
    const char *entry;
    cg_site site;
    int error;
    size_t bytes;
    const void *result;
    unsigned thread;
    enum cg_space space;
};

/* This thread's latest failure for each space. */
struct failures {
    struct failed_allocation of[CG_SPACE_COUNT];
};

static struct failed_allocation *last_failure(enum cg_space space) {
    struct cg_thread *self = cg_this_thread;
    struct failures *failures = cg_thread_storage_if_made(CG_SLOT_FAILURE);
    struct failed_allocation *failure = failures ? &failures->of[space] : NULL;
    return failure && failure->error && failure->thread == self->number ? failure : NULL;
}

struct cg_finding cg_failure_at(const struct cg_call *call, enum cg_problem problem, int error) {
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.error = error;
    finding.error_name = cg_services->error_name(error);
    return finding;
}

/* The runtime tries a call first, and sets its context up only if the driver asks for one. */
static bool is_about_the_call(int error) {
    return !cg_error_is_sticky(error) && error != ERROR_NOT_INITIALISED &&
           error != ERROR_SHUTTING_DOWN && error != ERROR_NO_CONTEXT &&
           error != ERROR_CONTEXT_DESTROYED;
}

static void write_note(const struct cg_call *call, int error, size_t bytes, enum cg_space space) {
    if (!is_about_the_call(error))
        return;
    struct cg_finding note = cg_failure_at(call, CG_CALL_FAILED, error);
    note.strength = CG_SUSPECTED;
    note.access.bytes = bytes;
    if (space && error == CG_ERROR_OUT_OF_MEMORY)
        cg_census_explain(&note, space);
    cg_report(&note);
}

void cg_failure_note(const struct cg_call *call, int error, size_t bytes) {
    write_note(call, error, bytes, CG_SPACE_UNKNOWN);
}

void cg_failure_of_malloc(size_t bytes, cg_site site) {
    if (!cg_run.uses_cuda || bytes > PTRDIFF_MAX)
        return;
    const struct cg_call call = {.entry = "malloc", .site = site};
    struct cg_finding note = cg_finding_at(&call, CG_CALL_FAILED);
    note.strength = CG_REMARK;
    note.access.bytes = bytes;
    cg_census_explain(&note, CG_SPACE_HEAP);
    cg_report(&note);
}

void cg_failure_of_allocation(const struct cg_call *call, int error, enum cg_space space,
                              size_t bytes, const void *result) {
    if (!bytes || !is_about_the_call(error))
        return;
    if (bytes > PTRDIFF_MAX) {
        struct cg_finding finding = cg_failure_at(call, CG_NEGATIVE_SIZE, error);
        finding.strength = CG_SUSPECTED;
        finding.access.bytes = bytes;
        cg_report(&finding);
    } else {
        write_note(call, error, bytes, space);
    }
    struct failures *failures = cg_thread_storage(CG_SLOT_FAILURE, sizeof *failures);
    if (failures)
        failures->of[space] = (struct failed_allocation){
            call->entry, cg_call_stack(call), error, bytes, result, cg_this_thread->number, space};
}

void cg_failure_forget_if_retried(const struct cg_call *call, enum cg_space space,
                                  const void *result) {
    struct failed_allocation *failure = last_failure(space);
    if (failure && failure->result == result && failure->site == cg_call_stack(call))
        failure->error = 0;
}

bool cg_failure_explains_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                              bool for_device) {
    const struct failed_allocation *failure = for_device ? last_failure(CG_SPACE_DEVICE) : NULL;
    if (!failure && for_host)
        failure = last_failure(CG_SPACE_PINNED);
    if (!failure)
        failure = last_failure(CG_SPACE_MANAGED);
    if (!failure || offset >= failure->bytes)
        return false;

    const struct cg_call failed = {.entry = failure->entry, .site = failure->site};
    struct cg_finding finding = cg_failure_at(&failed, CG_FAILED_RESULT_USED, failure->error);
    finding.access.bytes = failure->bytes;
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_RESULT_USED,
                                                    .entry = use->entry,
                                                    .site = cg_call_stack(use)});
    if (failure->error == CG_ERROR_OUT_OF_MEMORY)
        cg_census_explain(&finding, failure->space);
    cg_report(&finding);
    return true;
}
