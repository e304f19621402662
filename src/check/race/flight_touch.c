/* Host code that touches the buffer of a flight. Reading one word again and again until it lands
 * is polling, which is correct; so an early read is recorded, and judged when its thread moves on.
 */
#include "check/race/flight_record.h"
#include "model/owner.h"
#include "model/resolve.h"
#include "model/touch.h"
#include "model/work.h"
#include "os/arch.h"

enum {
    TOUCHES_WITHOUT_REPEAT = 4096, /* after that many, it is a pass over an array */
    SUMMED_BYTES = 4096
};

/* Of the host function that this thread is running, or 0. */
static CG_THREAD_LOCAL uint64_t function_moment;

static _Atomic bool has_seen_polling;

struct touch {
    struct cg_access access;
    bool is_done;   /* the store has been made */
    bool is_single; /* one instruction, which is about a neighbour if it also covers one */
    bool is_last;   /* no later touch will be seen */
};

/* A function that was queued earlier may be in order before the work. A graph's has no moment.
 * And libraries such as NCCL talk to their own running kernels. */
static bool may_be_in_order(const struct cg_flight *flight, cg_site site) {
    if (function_moment)
        return function_moment < flight->moment;
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    for (size_t i = 0; i < count; i++)
        if (cg_code_is_drivers(frames[i] - 1))
            return true;
    return flight->kernel && count && cg_code_is_system(frames[0] - 1);
}

/* The marker may be a little behind the bytes. */
static bool has_arrived(const struct cg_flight *flight, const struct cg_access *access) {
    const struct cg_watchpoint first = cg_flight_edge(flight, false);
    bool is_last = access->start + access->bytes > first.address + first.bytes;
    const struct cg_watchpoint edge = cg_flight_edge(flight, is_last);
    return flight->has_edges &&
           cg_flight_sum(flight, edge.address, edge.bytes) != flight->edges[is_last];
}

/* Where the processor does not tell, a touch of a destination may be a poll. */
static enum cg_access_kind kind_of(const struct cg_flight *flight, const struct cg_access *access) {
    return access->kind == CG_ACCESS_UNKNOWN && !flight->is_source ? CG_ACCESS_READ : access->kind;
}

/* Bytes that change only now were surely on their way. */
static bool is_pending(const struct cg_flight *flight, const struct cg_access *access) {
    if (flight->is_pageable || cg_marker_has_landed(flight->marker))
        return false;
    if (kind_of(flight, access) != CG_ACCESS_READ)
        return cg_flight_is_provably_pending(flight);
    return !has_arrived(flight, access) &&
           (cg_flight_is_provably_pending(flight) || has_arrived(flight, access));
}

bool cg_flight_is_last_news(const struct cg_flight *flight) {
    return !flight->is_source && flight->bytes > CG_LARGEST_POLLED && !has_seen_polling &&
           cg_kernel_marks.latest_gate <= flight->moment - !flight->kernel &&
           cg_kernel_marks.latest_host_write <= flight->moment;
}

static uint64_t sum_of_stored(const struct cg_flight *flight) {
    const struct cg_access *access = &flight->race.access;
    size_t bytes = cg_min(access->bytes, flight->start + flight->bytes - access->start);
    return cg_flight_sum(flight, access->start, cg_min(bytes, SUMMED_BYTES));
}

static bool clear(struct cg_flight *flight, bool is_kept) {
    if (flight->has_watchpoints)
        cg_watchpoints_lift(cg_flight_owner(flight));
    flight->race = (struct cg_race){0};
    return is_kept;
}

static bool note_later_touch(struct cg_flight *flight, const struct cg_access *access) {
    struct cg_race *race = &flight->race;
    if (!race->is_on_probation)
        return true;
    if (!flight->is_source && access->kind == CG_ACCESS_READ &&
        access->start == race->access.start) {
        has_seen_polling = true;
        return clear(flight, false);
    }
    if (++race->later_touches == TOUCHES_WITHOUT_REPEAT && !flight->is_source)
        race->is_on_probation = false;
    return true;
}

static bool note_first_touch(struct cg_flight *flight, const struct cg_call *call,
                             const struct touch *touch, struct cg_access access) {
    bool reads = access.kind == CG_ACCESS_READ;
    cg_site site = cg_call_stack(call);
    if (may_be_in_order(flight, site))
        return true;
    /* A store to what a kernel may write is as likely to be a signal for it. */
    if (flight->kernel && (has_seen_polling || (!flight->is_source && !reads)))
        return false;
    bool was_pending =
        (touch->is_single && flight->was_pending_at_trap) || is_pending(flight, &access);
    /* Otherwise the host may have seen it arrive. But what is polled is an end, or a flag. */
    bool bites_on_slower_day =
        flight->is_source ? !flight->kernel
                          : access.start == flight->start && cg_flight_is_last_news(flight);
    if (!was_pending && !bites_on_slower_day)
        return false;
    const struct cg_thread *self = cg_thread_self();
    flight->race = (struct cg_race){
        .is_seen = true,
        .is_on_probation = reads ? access.bytes <= CG_LARGEST_POLLED && !touch->is_last
                                 : flight->is_source && !flight->kernel,
        .was_pending = was_pending,
        .thread = self,
        .thread_number = self ? self->number : 0,
        .problem = CG_TOUCHED_IN_FLIGHT,
        .doubt = reads && touch->is_last ? CG_RACE_HOST_MAY_POLL : CG_RACE_IS_SURE,
        .entry = call->entry,
        .at = site,
        .access = access};
    if (flight->is_source && !flight->kernel && !touch->is_done)
        flight->race.sum = sum_of_stored(flight);
    cg_flights_include_fresh = true;
    if (reads && flight->has_watchpoints)
        cg_watchpoints_keep(cg_flight_owner(flight));
    return true;
}

static bool survives_touch(struct cg_flight *flight, struct cg_occasion *occasion) {
    const struct touch *touch = occasion->subject;
    uintptr_t start = cg_max(touch->access.start, flight->start);
    uintptr_t end =
        cg_min(touch->access.start + touch->access.bytes, flight->start + flight->bytes);
    if (start >= end || (flight->is_source && touch->access.kind == CG_ACCESS_READ) ||
        (touch->is_single && end - start < touch->access.bytes))
        return true;
    const struct cg_access access = {start, end - start, kind_of(flight, &touch->access)};
    if (flight->race.is_seen)
        return note_later_touch(flight, &access);
    return !cg_flight_is_complete(flight) &&
           note_first_touch(flight, occasion->call, touch, access);
}

bool cg_flight_review_probation(struct cg_flight *flight, const struct cg_occasion *occasion,
                                bool is_kept) {
    struct cg_race *race = &flight->race;
    if (flight->is_source) {
        if (is_kept && !occasion->moves_on)
            return true;
        race->is_on_probation = false;
        bool has_changed = cg_flight_source_has_changed(flight) ||
                           (race->sum && race->sum != sum_of_stored(flight));
        return has_changed ? is_kept : clear(flight, is_kept);
    }
    const struct cg_thread *reader = race->thread;
    bool has_ended =
        !reader || reader->number != race->thread_number || reader->state != CG_THREAD_RUNNING;
    if (occasion->moves_on && (reader == cg_this_thread || has_ended)) {
        race->is_on_probation = false;
        return is_kept;
    }
    /* The reader has polled by a query too; or it is another thread, which may still be polling. */
    return is_kept || !(reader == cg_this_thread || occasion->is_last) || clear(flight, false);
}

void cg_flights_note_touch(const struct cg_libc_call *libc, struct cg_access access) {
    const struct cg_call call = {.entry = libc->entry, .caller = libc->caller};
    if (cg_cuda_block_at(access.start) || cg_registered_block_in(access.start, 1))
        cg_flights_sift(survives_touch,
                        &(struct cg_occasion){&call, .subject = &(struct touch){.access = access}});
}

/* libc's own code reads whole vectors, whatever it was asked for. */
static bool is_worth_a_look(const struct cg_crash *trap) {
    return cg_flights_any() && cg_touch_is_programs(trap) &&
           !cg_is_libc_code(cg_context_pc(trap->context));
}

static bool note_state(struct cg_flight *flight, struct cg_occasion *occasion) {
    const struct cg_access *access = occasion->subject;
    if (!flight->race.is_seen && cg_flight_overlaps(flight, access->start, access->bytes) &&
        !(flight->is_source && access->kind == CG_ACCESS_READ))
        flight->was_pending_at_trap = is_pending(flight, access);
    return true;
}

/* Decoding may have to start the helper, which takes longer than most work. */
static void note_states(struct cg_access access) {
    cg_flights_sift(note_state, &(struct cg_occasion){&(struct cg_call){0}, .subject = &access});
}

static void judge_fault(const void *argument) {
    const struct cg_crash *trap = argument;
    note_states((struct cg_access){trap->access.start, 1, trap->access.kind});
    struct cg_touch seen = cg_touch_at(trap);
    if (!seen.access.bytes)
        seen.access = (struct cg_access){trap->access.start, 1, trap->access.kind};
    const struct touch touch = {seen.access, .is_single = true, .is_last = !CG_CAN_STEP};
    if (!seen.may_fault_idly)
        cg_flights_sift(survives_touch, &(struct cg_occasion){&(struct cg_call){.site = seen.site},
                                                              .subject = &touch});
}

void cg_flights_note_fault(const struct cg_crash *trap) {
    if (is_worth_a_look(trap) && cg_page_trap_is_stepped(cg_page_trap_near(trap->access.start)))
        cg_touch_judge(judge_fault, trap);
}

struct hit {
    const struct cg_crash *trap;
    const struct cg_watchpoint *fired;
};

static void judge_hit(const void *argument) {
    const struct hit *hit = argument;
    const struct cg_watchpoint *fired = hit->fired;
    note_states((struct cg_access){fired->address, fired->bytes,
                                   fired->ignores_loads ? CG_ACCESS_WRITE : CG_ACCESS_READ});
    const struct cg_touch seen = cg_touch_before(hit->trap, fired->address, fired->bytes);
    struct touch touch = {seen.access, .is_done = true, .is_single = true};
    if (!seen.access.start && fired->ignores_loads)
        touch.access = (struct cg_access){fired->address, 1, CG_ACCESS_WRITE};
    else if (!seen.access.start && seen.is_scalar) /* it overwrote its own address */
        touch.access.start = cg_align_down(fired->address, seen.access.bytes & -seen.access.bytes);
    if (touch.access.start)
        cg_flights_sift(survives_touch, &(struct cg_occasion){&(struct cg_call){.site = seen.site},
                                                              .subject = &touch});
}

/* A page's trap has told of the same instruction already. */
void cg_flights_note_hit(const struct cg_crash *trap, const struct cg_watchpoint *fired) {
    const struct cg_page_trap *pages = cg_page_trap_near(fired->address);
    if (is_worth_a_look(trap) && !(pages && pages->kind == CG_TRAP_LOADS_AND_STORES &&
                                   cg_page_trap_covers(pages, fired->address)))
        cg_touch_judge(judge_hit, &(struct hit){trap, fired});
}

void cg_flights_enter_function(uint64_t moment) {
    function_moment = moment;
}

static bool stays(struct cg_flight *flight, struct cg_occasion *occasion) {
    (void)occasion;
    return !cg_flight_is_complete(flight);
}

void cg_flights_leave_function(void) {
    function_moment = 0;
    cg_flights_sift(stays, &(struct cg_occasion){&(struct cg_call){0}, .moves_on = true});
}
