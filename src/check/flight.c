#include "check/flight.h"

#include "base/arch.h"
#include "base/module.h"
#include "base/options.h"
#include "base/os.h"
#include "base/thread.h"
#include "base/unwind.h"
#include "check/budget.h"
#include "memory/checksum.h"
#include "report/report.h"
#include <sys/mman.h>

enum {
    MAX_FLIGHTS = 32,
    MAX_EXACT_FLIGHTS = 512,
    UNRATIONED_REVIEWS = 8,
    GRACE_NS = 30000,         /* the marker lands this soon after its copy, at the latest */
    SMALLEST_PROTECTED = 256, /* a smaller destination may be a flag that the host polls */
    LOCK_PATIENCE_MS = 2000,
};

static struct cg_lock lock;
static struct cg_flight flights[MAX_EXACT_FLIGHTS];
_Atomic size_t cg_flights_watched;
atomic_bool cg_flights_include_fresh;

static bool overlaps(const struct cg_flight *flight, uintptr_t start, size_t bytes) {
    return flight->start < start + bytes && start < flight->start + flight->bytes;
}

static void protect(const struct cg_flight *flight) {
    cg_pages_protect((void *)flight->protected_start,
                     flight->protected_end - flight->protected_start,
                     flight->is_source ? PROT_READ : PROT_NONE);
}

/* Only pages on which the block has no other bytes: a system call on those would fail, not trap. */
static void choose_pages(struct cg_flight *flight) {
    const struct cg_cuda_block *record = flight->record;
    if (!cg_options.exact || !record || !record->block.front_guard_bytes || !flight->is_contiguous)
        return;
    if (!flight->is_source && flight->bytes < SMALLEST_PROTECTED)
        return;
    uintptr_t end = flight->start + flight->bytes;
    flight->protected_start = cg_align_up(flight->start, cg_page_size());
    flight->protected_end = cg_align_down(
        end == cg_block_end(&record->block) ? record->base + record->reserved_bytes : end,
        cg_page_size());
    if (flight->protected_end <= flight->protected_start)
        flight->protected_start = flight->protected_end = 0;
}

static void drop_locked(size_t index) {
    const struct cg_flight gone = flights[index];
    flights[index] = flights[--cg_flights_watched];
    if (!gone.protected_end)
        return;
    cg_pages_protect((void *)gone.protected_start, gone.protected_end - gone.protected_start,
                     PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < cg_flights_watched; i++)
        if (flights[i].protected_start < gone.protected_end &&
            gone.protected_start < flights[i].protected_end)
            protect(&flights[i]);
    gone.record->protections--;
}

void cg_flight_watch(struct cg_flight *flight) {
    if (!flight->marker.slot) {
        cg_count(CG_COUNT_UNWATCHED_COPIES);
        return;
    }
    choose_pages(flight);
    if (!flight->is_source && flight->record && !flight->protected_end)
        return;
    cg_lock(&lock);
    if (cg_flights_watched < (cg_options.exact ? MAX_EXACT_FLIGHTS : MAX_FLIGHTS)) {
        cg_count(CG_COUNT_FLIGHTS);
        cg_flights_include_fresh = true;
        flights[cg_flights_watched++] = *flight;
        if (flight->record && flight->protected_end) {
            flight->record->protections++;
            protect(flight);
        }
    } else {
        cg_count(CG_COUNT_UNWATCHED_COPIES);
    }
    cg_unlock(&lock);
}

static bool is_provably_pending(const struct cg_flight *flight) {
    uint64_t deadline = cg_now_ns() + GRACE_NS;
    while (!cg_marker_has_landed(flight->marker))
        if (cg_now_ns() > deadline)
            return !cg_marker_has_landed(flight->marker);
    return false;
}

/* What follows the copy in its stream may change the buffer, or tell the host that it can. */
static bool may_be_ordered_unseen(const struct cg_flight *flight) {
    return flight->is_written_next || flight->stream->traffic.gate.moment > flight->moment;
}

static void report(const struct cg_call *call, const struct cg_flight *flight,
                   enum cg_problem problem, const struct cg_access *access) {
    bool is_pending = !flight->is_pageable && is_provably_pending(flight);
    if (!is_pending && may_be_ordered_unseen(flight))
        return;
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.strength = is_pending ? CG_PROVEN : CG_SUSPECTED;
    finding.buffer = flight->buffer;
    finding.detail = flight->is_source ? "source" : "destination";
    if (access)
        finding.access = *access;
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_COPY,
                                                    .entry = flight->entry,
                                                    .site = flight->site,
                                                    .bytes = flight->bytes});
    if (flight->other_wait.entry)
        cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_OTHER_WAIT,
                                                        .entry = flight->other_wait.entry,
                                                        .site = flight->other_wait.site});
    cg_report(&finding);
}

static bool has_frame_ended(const struct cg_call *call, const struct cg_flight *flight) {
    if (!flight->frame || !call->caller.pc || flight->thread != cg_this_thread->number ||
        cg_thread_owning(call->caller.sp) != cg_this_thread)
        return false;
    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, &call->caller);
    while (frame.cfa < flight->frame)
        if (!cg_unwind_step(&frame))
            return false;
    return flight->start < frame.sp || frame.cfa != flight->frame;
}

static bool has_source_changed(const struct cg_flight *flight) {
    if (!flight->is_source || flight->protected_end == flight->start + flight->bytes)
        return false;
    if (!flight->record &&
        !(cg_is_readable(flight->start) && cg_is_readable(flight->start + flight->bytes - 1)))
        return false;
    return cg_checksum_quick(flight->start, flight->bytes) != flight->quick_sum ||
           (flight->has_full_sum && cg_checksum(flight->start, flight->bytes) != flight->full_sum);
}

/* Returns whether it is still worth watching. */
static bool review(const struct cg_call *call, struct cg_flight *flight) {
    if (cg_order_is_complete(flight->stream, flight->moment))
        return false;
    bool had_landed = cg_marker_has_landed(flight->marker);
    if (flight->reviews >= UNRATIONED_REVIEWS && !cg_budget_allows())
        return !had_landed;
    uint64_t began = cg_ticks();
    bool has_ended = has_frame_ended(call, flight);
    bool is_raced = has_ended || has_source_changed(flight);
    if (flight->reviews++ || flight->has_full_sum)
        cg_budget_charge(began);
    if (is_raced)
        report(call, flight, has_ended ? CG_FRAME_LEFT_IN_FLIGHT : CG_SOURCE_CHANGED, NULL);
    return !is_raced && !had_landed;
}

void cg_flights_review_all(const struct cg_call *call) {
    if (!cg_lock_try(&lock))
        return;
    bool has_fresh = false;
    for (size_t i = cg_flights_watched; i--;) {
        if (review(call, &flights[i]))
            has_fresh |= flights[i].reviews < UNRATIONED_REVIEWS;
        else
            drop_locked(i);
    }
    atomic_store_explicit(&cg_flights_include_fresh, has_fresh, memory_order_relaxed);
    cg_unlock(&lock);
}

void cg_flights_retire(const struct cg_call *call) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;) {
        if (cg_order_is_complete(flights[i].stream, flights[i].moment))
            drop_locked(i);
        else if (call)
            flights[i].other_wait = (struct cg_sighting){call->entry, call->site, 0};
    }
    cg_unlock(&lock);
}

void cg_flights_overwritten(const struct cg_stream *stream, uintptr_t start, size_t bytes) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;) {
        /* Within one stream only protection is in the way: the sum would read the new flight's
         * pages. */
        if (!flights[i].is_source || !overlaps(&flights[i], start, bytes))
            continue;
        if (flights[i].stream != stream || cg_options.exact)
            drop_locked(i);
        else
            flights[i].is_written_next = true;
    }
    cg_unlock(&lock);
}

void cg_flights_release(const struct cg_call *call, uintptr_t start, size_t bytes,
                        bool call_waits) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;) {
        struct cg_flight *flight = &flights[i];
        if (!overlaps(flight, start, bytes))
            continue;
        if (call_waits)
            review(call, flight);
        else if (!cg_order_is_complete(flight->stream, flight->moment))
            report(call, flight, CG_RELEASED_IN_FLIGHT, NULL);
        drop_locked(i);
    }
    cg_unlock(&lock);
}

void cg_flights_drop_landed(void) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;)
        if (cg_marker_has_landed(flights[i].marker))
            drop_locked(i);
    cg_unlock(&lock);
}

void cg_flights_drop_all(void) {
    if (!cg_flights_any() || !cg_lock_within(&lock, LOCK_PATIENCE_MS))
        return;
    while (cg_flights_watched)
        drop_locked(0);
    cg_unlock(&lock);
}

static bool is_own_code(uintptr_t pc) {
    struct cg_module module;
    return cg_module_of((uintptr_t)is_own_code, &module) && pc >= module.start && pc < module.end;
}

bool cg_flights_explain_trap(const void *signal_context, const struct cg_access *access,
                             bool is_in_driver) {
    const struct cg_cuda_block *record = cg_options.exact ? cg_cuda_block_at(access->start) : NULL;
    if (!record || record->kind != CG_CUDA_PINNED || record->state == CG_CUDA_GONE ||
        !cg_lock_within(&lock, LOCK_PATIENCE_MS))
        return false;
    bool is_judged = is_in_driver || is_own_code(cg_context_pc(signal_context));
    bool was_protected = false;
    for (size_t i = cg_flights_watched; i--;) {
        const struct cg_flight *flight = &flights[i];
        if (access->start < flight->protected_start || access->start >= flight->protected_end)
            continue;
        if (flight->is_source && access->kind == CG_ACCESS_READ)
            continue;
        if (!is_judged && overlaps(flight, access->start, 1) &&
            !cg_order_is_complete(flight->stream, flight->moment)) {
            report(&(struct cg_call){.site = cg_site_of_signal(signal_context)}, flight,
                   CG_TOUCHED_IN_FLIGHT, access);
            is_judged = !cg_marker_has_landed(flight->marker);
        }
        was_protected = true;
        drop_locked(i);
    }
    /* Another thread may have lifted the protection since the fault. */
    bool can_repeat =
        was_protected || (access->kind == CG_ACCESS_READ ? cg_is_readable(access->start)
                                                         : cg_is_writable(access->start));
    cg_unlock(&lock);
    return can_repeat;
}

void cg_flights_after_fork(void) {
    cg_flights_watched = 0;
}
