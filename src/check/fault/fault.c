#include "check/fault/fault.h"

#include "base/options.h"
#include "model/failed_allocation.h"
#include "model/resolve.h"
#include "model/trail.h"
#include "report/report.h"

enum {
    ERROR_ILLEGAL_ADDRESS = 700,

    MAX_SUSPECTS = 64
};

/* What an error means, if it is the machine's and not the program's. */
static const char *environment_trouble(int error) {
    switch (error) {
    case 34:
        return "the library that was loaded is the toolkit's stub, not a driver";
    case 46:
        return "the GPU is busy or unavailable, as in exclusive-process mode";
    case 100:
        return "no GPU is visible; check CUDA_VISIBLE_DEVICES and nvidia-smi";
    case 214:
        return "the GPU's memory has an uncorrectable ECC error";
    case 220:
        return "an NVLink has an uncorrectable error";
    case 802:
        return "the system is not ready; check the fabric manager";
    case 803:
    case 804:
        return "the driver's library and its kernel module do not match";
    case 810:
        return "the MPS server ended this client";
    case 911:
        return "a device outside CUDA, whose signal the GPU was waiting for, reported an error";
    case 999:
        return "the driver lost the GPU, or cannot reach it; look for Xid messages in dmesg";
    default:
        return NULL;
    }
}

bool cg_fault_report_environment(const struct cg_call *call, int error, enum cg_strength strength) {
    if (!environment_trouble(error))
        return false;
    struct cg_finding finding = cg_failure_at(call, CG_ENVIRONMENT_FAILED, error);
    finding.origin = CG_ORIGIN_ENVIRONMENT;
    finding.strength = strength;
    finding.detail = environment_trouble(error);
    cg_report(&finding);
    return true;
}

static bool is_pageable(uintptr_t address, struct cg_block *block) {
    /* A large count can look like an address in a low executable, or in ASan's shadow. */
    const uintptr_t lowest_mapping = (uintptr_t)1 << 46;
    struct cg_place place;
    cg_resolve(address, &place);
    *block = place.block;
    return cg_place_is_ordinary_host_memory(&place) &&
           (block->space == CG_SPACE_HEAP || address >= lowest_mapping);
}

/* Whether host code gave the kernel a pointer that explains the fault. */
static bool blame_argument(struct cg_finding *finding, const struct cg_launch_site *launch) {
    const struct cg_cuda_block *freed = cg_cuda_block_at(launch->strays.freed);
    struct cg_block block;
    if (freed && freed->block.is_freed) {
        block = freed->block;
    } else if (cg_services->can_use_pageable_memory()) {
        return false;
    } else if (!is_pageable(launch->strays.argument, &block)) {
        if (!is_pageable(launch->strays.member, &block) || block.space != CG_SPACE_HEAP ||
            block.start != launch->strays.member)
            return false;
        finding->is_guess = true; /* a struct may carry a host pointer that the kernel never uses */
    }
    finding->problem = freed && block.is_freed ? CG_KERNEL_GIVEN_FREED : CG_KERNEL_GIVEN_PAGEABLE;
    finding->origin = CG_ORIGIN_HOST;
    finding->buffer = block;
    finding->detail = launch->kernel;
    finding->entry = launch->entry;
    finding->at = launch->site;
    return true;
}

/* True if it has been reported. */
static bool blame_host(struct cg_finding *finding, const struct cg_launch_site *suspects,
                       size_t count) {
    for (const struct cg_launch_site *launch = suspects; launch < suspects + count; launch++) {
        if (blame_argument(finding, launch)) {
            finding->is_guess |= count > 1;
            cg_report(finding);
            return true;
        }
        if (launch->strays.has_null &&
            cg_failure_explains_null(
                &(struct cg_call){.entry = launch->entry, .site = launch->site}, 0, false, true,
                finding)) {
            cg_report(finding);
            return true;
        }
    }
    return false;
}

/* Of kernels that ran side by side, one that was given no address at all is an unlikely culprit. */
static const struct cg_launch_site *likeliest(const struct cg_launch_site *suspects, size_t count) {
    const struct cg_launch_site *choice = NULL;
    for (const struct cg_launch_site *launch = suspects; launch < suspects + count; launch++) {
        if (!launch->has_pointers)
            continue;
        if (choice && choice->site != launch->site)
            return NULL;
        choice = launch;
    }
    return choice;
}

void cg_fault_report(const struct cg_call *call, int error, bool checked_buffers) {
    static struct cg_launch_site suspects[MAX_SUSPECTS];
    if (cg_fault_report_environment(call, error, CG_PROVEN))
        return;

    struct cg_finding finding = cg_failure_at(call, CG_KERNEL_FAULT, error);
    finding.origin = CG_ORIGIN_DEVICE;
    finding.host_buffers_intact = checked_buffers;
    if (call->entry)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_ERROR_SEEN,
                                                        .entry = call->entry,
                                                        .site = finding.at});
    size_t count = cg_options.exact ? cg_trail_unfinished(suspects, MAX_SUSPECTS) : 0;
    if (!count)
        count = cg_launch_log_select(suspects, MAX_SUSPECTS, 0, true);
    if (error == ERROR_ILLEGAL_ADDRESS && blame_host(&finding, suspects, count))
        return;

    size_t others = finding.related_count;
    cg_launch_log_relate(&finding, CG_ROLE_SUSPECT, suspects, count);
    const struct cg_launch_site *culprit = finding.related_count == others + 1 ? suspects : NULL;
    if (!culprit && cg_options.exact && error == ERROR_ILLEGAL_ADDRESS)
        culprit = likeliest(suspects, count);
    if (culprit) {
        finding.entry = culprit->entry;
        finding.at = culprit->site;
    }
    cg_report(&finding);
}
