#include "check/access/access.h"

#include "model/failed_allocation.h"
#include "model/resolve.h"
#include "report/report.h"
#include <string.h>

static void report_access(enum cg_problem problem, cg_site site, const struct cg_access *access,
                          const struct cg_block *block) {
    const struct cg_finding finding = {.problem = problem,
                                       .origin = CG_ORIGIN_HOST,
                                       .strength = CG_PROVEN,
                                       .at = site,
                                       .access = *access,
                                       .buffer = *block};
    cg_report(&finding);
}

bool cg_access_explain_null(const struct cg_call *use, uintptr_t offset, bool for_host,
                            bool for_device) {
    struct cg_finding finding;
    bool is_explained = cg_failure_explains_null(use, offset, for_host, for_device, &finding);
    if (is_explained)
        cg_report(&finding);
    return is_explained;
}

bool cg_access_explain_fault(const void *signal_context, const struct cg_access *access) {
    cg_site site = cg_site_of_signal(signal_context);
    struct cg_place place;
    if (!cg_resolve_quickly(access->start, &place) && !place.former)
        return access->start <= UINT32_MAX &&
               cg_access_explain_null(&(struct cg_call){.entry = "host code", .site = site},
                                      access->start, true, false);
    const struct cg_block block = place.former ? place.former->block : cg_block_at(access->start);
    if (block.is_freed)
        report_access(CG_ACCESS_TO_FREED, site, access, &block);
    else if (block.space == CG_SPACE_DEVICE)
        report_access(CG_ACCESS_TO_DEVICE, site, access, &block);
    else if (!place.record && !cg_block_holds(&block, access->start))
        report_access(CG_ACCESS_OUTSIDE_BLOCK, site, access, &block);
    else
        return false; /* the program protected it */
    return true;
}

static enum cg_problem problem_for(const char *description, const struct cg_block *block) {
    static const struct {
        const char *part;
        enum cg_problem problem;
    } kinds[] = {
        {"use-after-free", CG_ACCESS_TO_FREED},
        {"stack-use-after", CG_ACCESS_TO_FREED},
        {"stack-buffer", CG_ACCESS_OUTSIDE_LOCAL},
        {"stack-overflow", CG_ASAN_STACK_OVERFLOW},
        {"-overflow", CG_ACCESS_OUTSIDE_BLOCK},
        {"free", CG_ASAN_BAD_FREE},
        {"mismatch", CG_ASAN_BAD_FREE},
    };
    if (strstr(description, "alloc") && !strstr(description, "mismatch"))
        return CG_ASAN_BAD_CALL;
    for (size_t i = 0; i < CG_COUNT(kinds); i++)
        if (strstr(description, kinds[i].part))
            return kinds[i].problem;
    if (strcmp(description, "use-after-poison") != 0 && strcmp(description, "unknown-crash") != 0)
        return CG_ASAN_BAD_ACCESS;
    if (block->space == CG_SPACE_UNKNOWN)
        return CG_ASAN_BAD_ACCESS;
    if (block->is_freed)
        return CG_ACCESS_TO_FREED;
    return block->space == CG_SPACE_STACK ? CG_ACCESS_OUTSIDE_LOCAL : CG_ACCESS_OUTSIDE_BLOCK;
}

void cg_access_report_asan(const struct cg_asan_error *error) {
    struct cg_finding finding = {.origin = CG_ORIGIN_HOST,
                                 .strength = CG_PROVEN,
                                 .at = error->site,
                                 .detail = error->description,
                                 .access.start = error->address};
    struct cg_place place;
    if (cg_resolve_quickly(error->address, &place) || place.declared.space)
        finding.buffer = place.record ? place.block : place.declared;
    else if (!error->address || !cg_asan_find(error->address, &finding.buffer))
        finding.buffer = (struct cg_block){0};
    finding.problem = problem_for(error->description, &finding.buffer);
    if (error->is_access)
        finding.access = (struct cg_access){error->address, error->bytes,
                                            error->is_write ? CG_ACCESS_WRITE : CG_ACCESS_READ};
    cg_report(&finding);
}
