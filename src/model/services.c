#include "model/services.h"

/* Before the first CUDA call, memory that the host cannot read may be any device's. */
static struct cg_pointer_facts describe_without_driver(uintptr_t address) {
    return (struct cg_pointer_facts){.space = CG_SPACE_MAPPING, .start = address};
}

const struct cg_services *cg_services = &(struct cg_services){.describe = describe_without_driver};
_Atomic int cg_sticky_error;

bool cg_error_is_sticky(int error) {
    static const int sticky[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < CG_COUNT(sticky); i++)
        if (error == sticky[i])
            return true;
    return false;
}

int cg_error_seen(int error) {
    if (error && !cg_sticky_error && cg_error_is_sticky(error))
        cg_sticky_error = error;
    return error;
}

struct cg_finding cg_failure_at(const struct cg_call *call, enum cg_problem problem, int error) {
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.error = error;
    finding.error_name = cg_services->error_name(error);
    return finding;
}
