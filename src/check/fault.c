#include "check/fault.h"

#include "check/failure.h"
#include "check/launch_log.h"
#include "report/report.h"

static atomic_bool has_happened;

bool cg_error_is_sticky(int error) {
    static const int sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721};
    for (size_t i = 0; i < CG_COUNT(sticky); i++)
        if (error == sticky[i])
            return true;
    return false;
}

bool cg_fault_has_happened(void) {
    return atomic_load_explicit(&has_happened, memory_order_relaxed);
}

void cg_fault_seen(const struct cg_call *call, int error, bool checked_buffers) {
    if (atomic_exchange(&has_happened, true))
        return;
    struct cg_finding finding = cg_failure_at(call, CG_KERNEL_FAULT, error);
    finding.origin = CG_ORIGIN_DEVICE;
    finding.host_buffers_intact = checked_buffers;
    if (call->entry)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_ERROR_SEEN,
                                                        .entry = call->entry,
                                                        .site = finding.at});

    size_t others = finding.related_count;
    const struct cg_launch_site *oldest = cg_launch_log_suspect(&finding, 0, true);
    if (finding.related_count == others + 1) {
        finding.entry = oldest->entry;
        finding.at = oldest->site;
    }
    cg_report(&finding);
}
