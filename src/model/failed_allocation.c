#include "model/failed_allocation.h"

#include "model/census.h"
#include "model/services.h"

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

void cg_allocation_returned(const struct cg_call *call, int error, enum cg_space space,
                            size_t bytes, const void *result) {
    struct failed_allocation *last = last_failure(space);
    if (!error && last && last->result == result && last->site == cg_call_stack(call))
        last->error = 0;
    struct failures *failures = error ? cg_thread_storage(CG_SLOT_FAILURE, sizeof *failures) : NULL;
    if (failures)
        failures->of[space] = (struct failed_allocation){
            call->entry, cg_call_stack(call), error, bytes, result, cg_this_thread->number, space};
}

bool cg_failure_explains_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                              bool for_device, struct cg_finding *finding) {
    const struct failed_allocation *failure = for_device ? last_failure(CG_SPACE_DEVICE) : NULL;
    if (!failure && for_host)
        failure = last_failure(CG_SPACE_PINNED);
    if (!failure)
        failure = last_failure(CG_SPACE_MANAGED);
    if (!failure || offset >= failure->bytes)
        return false;

    const struct cg_call failed = {.entry = failure->entry, .site = failure->site};
    *finding = cg_failure_at(&failed, CG_FAILED_RESULT_USED, failure->error);
    finding->access.bytes = failure->bytes;
    cg_finding_relate(finding, (struct cg_related){.role = CG_ROLE_RESULT_USED,
                                                   .entry = use->entry,
                                                   .site = cg_call_stack(use)});
    if (failure->error == CG_ERROR_OUT_OF_MEMORY)
        cg_census_explain(finding, failure->space);
    return true;
}
