/* Whether a buffer that changed in flight proves a mistake of the host's. */
#include "check/race/flight_record.h"
#include "model/reach.h"
#include "model/tensor.h"
#include "model/work.h"
#include "os/os.h"
#include "report/report.h"

enum {
    GRACE_NS = 30000 /* the marker lands this soon after its copy, at the latest */
};

bool cg_flight_is_provably_pending(const struct cg_flight *flight) {
    uint64_t deadline = cg_now_ns() + GRACE_NS;
    while (!cg_marker_has_landed(flight->marker))
        if (cg_now_ns() > deadline)
            return !cg_marker_has_landed(flight->marker);
    return false;
}

/* What follows the copy may change the buffer, or tell the host that it can. */
static bool may_be_ordered_unseen(const struct cg_flight *flight) {
    return flight->is_written_next || cg_kernel_marks.latest_gate >= flight->moment;
}

/* Those behind a pending copy cannot have. */
static bool has_later_kernel_run(const struct cg_flight *flight, bool is_pending) {
    struct cg_launch_site later[CG_MAX_RELATED];
    size_t count = cg_launch_log_select(later, CG_COUNT(later), flight->moment, false);
    for (size_t i = 0; i < count; i++)
        if (!is_pending || later[i].stream != flight->stream)
            return true;
    return count == CG_COUNT(later) || cg_kernels_may_have_run_since(UINT64_MAX);
}

/* False if the change is explained. */
static bool weigh(const struct cg_call *call, struct cg_flight *flight) {
    if (flight->kernel) {
        flight->race.doubt = CG_RACE_KERNEL_MAY_NOT_USE;
        return true;
    }
    bool is_pending = flight->race.problem == CG_TOUCHED_IN_FLIGHT
                          ? flight->race.was_pending
                          : !flight->is_pageable && cg_flight_is_provably_pending(flight);
    if (!is_pending && may_be_ordered_unseen(flight))
        return false;
    if (!is_pending)
        flight->race.doubt = CG_RACE_COPY_HAS_FINISHED;
    if (flight->race.problem != CG_SOURCE_CHANGED ||
        !(flight->is_beside_kernel || has_later_kernel_run(flight, is_pending)))
        return true;
    enum cg_reach reach = cg_reach_of(call, &flight->buffer, flight->kernels_done);
    if (reach == CG_IN_REACH && (flight->is_beside_kernel || !is_pending)) {
        cg_count(CG_COUNT_GATED_COPIES);
        return false;
    }
    if (reach != CG_OUT_OF_REACH)
        flight->race.doubt = CG_RACE_KERNEL_MAY_WRITE;
    return true;
}

static void report(const struct cg_flight *flight) {
    static const char *const roles[2][2] = {{"destination", "source"}, {"output", "input"}};
    const struct cg_race *race = &flight->race;
    struct cg_finding finding = {
        .problem = race->problem,
        .origin = race->doubt == CG_RACE_KERNEL_MAY_WRITE ? CG_ORIGIN_UNKNOWN : CG_ORIGIN_HOST,
        .strength = race->doubt == CG_RACE_IS_SURE ? CG_PROVEN : CG_SUSPECTED,
        .race_doubt = race->doubt,
        .entry = race->entry,
        .at = race->at,
        .buffer = flight->record ? cg_tensor_or(flight->start, &flight->buffer) : flight->buffer,
        .access = race->access,
        .detail = roles[!!flight->kernel][flight->is_source]};
    cg_finding_relate(&finding,
                      (struct cg_related){.role = flight->kernel ? CG_ROLE_PENDING : CG_ROLE_COPY,
                                          .entry = flight->entry,
                                          .site = flight->site,
                                          .kernel = flight->kernel,
                                          .bytes = flight->kernel ? 0 : flight->bytes});
    if (flight->other_wait.entry)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_OTHER_WAIT,
                                                        .entry = flight->other_wait.entry,
                                                        .site = flight->other_wait.site});
    cg_report(&finding);
}

bool cg_flight_judge(const struct cg_call *call, struct cg_flight *flight, bool may_wait) {
    struct cg_race *race = &flight->race;
    if (!race->is_weighed && race->problem == CG_TOUCHED_IN_FLIGHT && flight->is_behind_kernel) {
        /* The search for the buffer also finds the tables through which that kernel may get a
         * signal. */
        if (!call->may_call_driver && may_wait)
            return true;
        cg_reach_of(call, &flight->buffer, flight->kernels_done);
    }
    if (!race->is_weighed && !weigh(call, flight))
        return false;
    race->is_weighed = true;
    bool gate_would_excuse =
        race->problem == CG_SOURCE_CHANGED || race->problem == CG_TOUCHED_IN_FLIGHT;
    if (race->doubt == CG_RACE_IS_SURE && gate_would_excuse && flight->is_behind_kernel) {
        if (flight->may_be_signalled || cg_reach_has_hidden_host_block(call))
            race->doubt = CG_RACE_KERNEL_MAY_GATE;
        else if (may_wait)
            return true;
    }
    report(flight);
    return false;
}
