/* Which copies are watched. */
#include "check/flight.h"

#include "base/arch.h"
#include "base/options.h"
#include "base/thread.h"
#include "base/unwind.h"
#include "check/budget.h"
#include "check/launch_log.h"
#include "check/resolve.h"
#include "check/traffic.h"
#include "memory/checksum.h"
#include "report/history.h"

enum {
    FIRST_RUNS_SUMMED_WHOLE = 2,
    SAMPLED_FLIGHTS = 4
};
static const size_t LARGEST_FULL_SUM = 4 * CG_MIB;

_Atomic uint8_t cg_flight_runs_by_site[1 << CG_SITE_BITS];

static bool is_asynchronous(const struct cg_side *side, bool reads_late) {
    if (side->space == CG_SPACE_PINNED && side->record)
        return cg_cuda_block_is_plain_memory(side->record);
    if (!side->space || side->space == CG_SPACE_DEVICE || side->space == CG_SPACE_MANAGED)
        return false;
    const struct cg_cuda_block *registered = cg_registered_block_in(side->extent.start, 1);
    return registered && registered->state == CG_CUDA_LIVE
               ? cg_cuda_block_is_plain_memory(registered)
               : reads_late;
}

static bool may_change_legally(const struct cg_stream *stream, const struct cg_side *side,
                               bool is_source) {
    const struct cg_cuda_block *record = side->record;
    if (cg_traffic_is_gated(stream))
        return true;
    if (record && record->kernels_may_reach && !cg_launch_log_is_idle())
        return true;
    return is_source && cg_traffic_may_write(side->extent.start, side->extent.span);
}

static void find_frame(struct cg_flight *flight, const struct cg_call *call) {
    struct cg_cursor frame;
    if (cg_thread_owning(flight->start) != cg_this_thread)
        return;
    cg_unwind_from_caller(&frame, &call->caller);
    while (frame.cfa && flight->start >= frame.cfa && cg_unwind_step(&frame)) {
    }
    if (!cg_frame_holds(&frame, flight->start))
        return;
    flight->frame = frame.cfa;

    flight->thread = cg_this_thread->number;
}

static void describe(struct cg_flight *flight, const struct cg_call *call,
                     const struct cg_side *side, bool sums_whole) {
    const struct cg_extent *extent = &side->extent;
    flight->start = extent->start;
    flight->bytes =
        extent->width; /* the gaps between rows are the program's, so one row stands for all */
    flight->is_contiguous = extent->width == extent->span;
    flight->is_pageable = !is_asynchronous(side, false);
    flight->buffer = cg_block_at(extent->start);
    if (side->space == CG_SPACE_STACK)
        find_frame(flight, call);
    if (!flight->is_source)
        return;
    flight->quick_sum = cg_checksum_quick(flight->start, flight->bytes);
    flight->has_full_sum = sums_whole && flight->bytes > CG_QUICK_SUM_BYTES &&
                           (cg_options.exact || flight->bytes <= LARGEST_FULL_SUM);
    if (flight->has_full_sum)
        flight->full_sum = cg_checksum(flight->start, flight->bytes);
}

CG_NOINLINE static bool prepare(struct cg_flight *flight, const struct cg_call *call,
                                struct cg_stream *stream, const struct cg_side *side,
                                bool is_source, unsigned runs) {
    if (runs < CG_FLIGHT_FIRST_RUNS)
        atomic_store_explicit(&cg_flight_runs_by_site[call->site], runs + 1, memory_order_relaxed);
    uint64_t began = cg_ticks();
    bool is_watched = !may_change_legally(stream, side, is_source);
    if (is_watched) {
        *flight = (struct cg_flight){.record = side->record,
                                     .is_source = is_source,
                                     .entry = call->entry,
                                     .site = call->site,
                                     .stream = stream};
        describe(flight, call, side,
                 runs < FIRST_RUNS_SUMMED_WHOLE || cg_options.exact || cg_budget_allows());
    } else {
        cg_count(CG_COUNT_GATED_COPIES);
    }
    if (runs >= CG_FLIGHT_FIRST_RUNS)
        cg_budget_charge(began);
    return is_watched;
}

CG_HOT bool cg_flight_prepare(struct cg_flight *flight, const struct cg_call *call,
                              struct cg_stream *stream, const struct cg_side *side, bool is_source,
                              bool reads_late) {
    /* Only protection can tell that a pinned destination was read. */
    if (!is_source && side->record && !cg_options.exact)
        return false;
    if (!stream || !side->extent.span || !is_asynchronous(side, reads_late))
        return false;
    unsigned runs = atomic_load_explicit(&cg_flight_runs_by_site[call->site], memory_order_relaxed);
    if (runs >= CG_FLIGHT_FIRST_RUNS && !cg_options.exact &&
        (!cg_budget_allows() || cg_flights_watched >= SAMPLED_FLIGHTS))
        return false;
    return prepare(flight, call, stream, side, is_source, runs);
}
