/* The program's call in progress, as every check needs it. */
#pragma once

#include "report/finding.h"

struct cg_call {
    const char *entry;       /* a driver entry or libc function; NULL at exit and in a signal */
    cg_site site;            /* a short stack */
    struct cg_caller caller; /* zero where `site` is all that there is */
    uint64_t began;          /* see cg_moment_now */
    const struct cg_related *origin; /* where the work was described, if not in this call */
};

/* The whole stack, which is worth its cost only for a report. */
static inline cg_site cg_call_stack(const struct cg_call *call) {
    return call->caller.pc ? cg_site_of(&call->caller, CG_SITE_MAX_FRAMES) : call->site;
}

/* Proof against host code at this call, for the caller to complete. */
static inline struct cg_finding cg_finding_at(const struct cg_call *call, enum cg_problem problem) {
    return (struct cg_finding){.problem = problem,
                               .origin = CG_ORIGIN_HOST,
                               .strength = CG_PROVEN,
                               .entry = call->entry,
                               .at = cg_call_stack(call)};
}
