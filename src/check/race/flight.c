/* The table of watched copies. */
#include "asan/asan.h"
#include "base/options.h"
#include "check/race/flight_record.h"
#include "model/room.h"
#include "unwind/unwind.h"

enum {
    MAX_FLIGHTS = 32,
    MAX_EXACT_FLIGHTS = 512,
    FRESH_REVIEWS = 8
};

/* A buffer is read only under the lock, which its release takes too. */
static struct cg_lock lock;
static struct cg_flight flights[MAX_EXACT_FLIGHTS];
_Atomic size_t cg_flights_watched;
atomic_bool cg_flights_include_fresh;

static void drop_locked(size_t index) {
    const struct cg_flight gone = flights[index];
    flights[index] = flights[--cg_flights_watched];
    cg_flight_lift_traps(&gone, flights, cg_flights_watched);
}

static bool add(const struct cg_flight *flight) {
    cg_lock(&lock);
    bool has_room = cg_flights_watched < (cg_options.exact ? MAX_EXACT_FLIGHTS : MAX_FLIGHTS);
    if (has_room) {
        struct cg_flight *added = &flights[cg_flights_watched++];
        *added = *flight;
        cg_flight_set_traps(added, flights, cg_flights_watched);
    }
    cg_flights_include_fresh = true; /* a review also makes room */
    cg_unlock(&lock);
    return has_room;
}

void cg_flight_watch(const struct cg_call *call, uint64_t moment) {
    struct cg_flight *first = cg_chosen_flight;
    cg_chosen_flight = NULL;
    const struct cg_marker marker = first->marker.slot ? first->marker : cg_services->mark(call);
    for (struct cg_flight *flight = first; flight; flight = flight->next_chosen) {
        flight->moment = moment;
        flight->marker = marker;
        cg_count(marker.slot && add(flight) ? CG_COUNT_FLIGHTS : CG_COUNT_UNWATCHED_COPIES);
    }
}

/* A race is judged with the lock let go, and a flight whose verdict has to wait comes back. */
void cg_flights_sift(bool (*keeps)(struct cg_flight *, struct cg_occasion *),
                     struct cg_occasion *occasion) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;) {
        bool is_kept = keeps && keeps(&flights[i], occasion);
        const struct cg_race *race = &flights[i].race;
        if (race->is_on_probation)
            is_kept = cg_flight_review_probation(&flights[i], occasion, is_kept);
        if (!race->is_seen || (is_kept && (race->is_weighed || race->is_on_probation))) {
            if (!is_kept)
                drop_locked(i);
            continue;
        }
        struct cg_flight raced = flights[i];
        drop_locked(i);
        cg_unlock(&lock);
        if (cg_flight_judge(occasion->call, &raced, is_kept) && !add(&raced))
            cg_flight_judge(occasion->call, &raced, false);
        cg_lock(&lock);
        i = cg_min(i, cg_flights_watched);
    }
    cg_unlock(&lock);
}

static void see_race(struct cg_flight *flight, const struct cg_call *call,
                     enum cg_problem problem) {
    if (!flight->race.is_seen)
        flight->race = (struct cg_race){
            .is_seen = true, .problem = problem, .entry = call->entry, .at = cg_call_stack(call)};
}

static bool has_frame_ended(const struct cg_call *call, const struct cg_flight *flight) {
    /* ASan may keep a frame apart from the stack, and poisons it as its function returns. */
    if (!flight->frame && flight->buffer.space == CG_SPACE_STACK)
        return !cg_asan_allows(flight->start, 1);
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

/* A wait for one stream also covers those that it depends on. */
static bool may_cover(const struct cg_stream *awaited, const struct cg_stream *stream) {
    return !awaited || awaited == stream || awaited->oldest_dependency ||
           (awaited == &stream->context->legacy && stream->is_blocking);
}

static bool review(struct cg_flight *flight, struct cg_occasion *occasion) {
    const struct cg_call *call = occasion->call;
    if (cg_flight_is_complete(flight))
        return false;
    bool had_landed = cg_marker_has_landed(flight->marker) &&
                      (flight->race.is_seen || !cg_flight_is_last_news(flight));
    bool is_awaited = occasion->waits && may_cover(call->stream, flight->stream);
    if (flight->race.is_on_probation)
        cg_flights_include_fresh = true;
    if (flight->race.is_seen || !(flight->reviews < FRESH_REVIEWS || is_awaited))
        return !had_landed;
    if (++flight->reviews < FRESH_REVIEWS && !had_landed)
        cg_flights_include_fresh = true;
    if (has_frame_ended(call, flight))
        see_race(flight, call, CG_FRAME_LEFT_IN_FLIGHT);
    else if (cg_flight_source_has_changed(flight))
        see_race(flight, call, CG_SOURCE_CHANGED);
    return !had_landed;
}

void cg_flights_review(const struct cg_call *call, enum cg_review why) {
    cg_flights_include_fresh = false;
    cg_flights_sift(review, &(struct cg_occasion){call, .waits = why == CG_BEFORE_WAIT,
                                                  .moves_on = why != CG_BEFORE_QUERY});
}

static bool note_signal(struct cg_flight *flight, bool may_signal) {
    flight->may_be_signalled |= may_signal && !cg_marker_has_landed(flight->marker);
    return !(flight->may_be_signalled && flight->race.is_seen);
}

static bool may_be_read_ahead(const struct cg_cuda_block *record, const struct cg_flight *flight,
                              const struct cg_stream *writer) {
    return record->is_in_table || record->is_table || record->kind == CG_CUDA_SYMBOL ||
           (record->given_moment > flight->kernels_done &&
            (record->given_stream != writer || record->is_given_in_many_streams));
}

static bool note_copy(struct cg_flight *flight, struct cg_occasion *occasion) {
    const struct cg_side *to = occasion->subject;
    const struct cg_stream *stream = occasion->call->stream;
    if (!flight->is_behind_kernel || flight->stream == stream)
        return true;
    return note_signal(flight, !to || (to->record ? may_be_read_ahead(to->record, flight, stream)
                                                  : to->space == CG_SPACE_DEVICE));
}

void cg_flights_note_copy(const struct cg_call *call, const struct cg_side *to) {
    cg_flights_sift(note_copy, &(struct cg_occasion){call, .subject = to, .moves_on = true});
}

/* A kernel that is given no block can only be there to write a variable. */
static bool note_launch(struct cg_flight *flight, struct cg_occasion *occasion) {
    const struct cg_launch *launch = occasion->subject;
    const struct cg_stream *stream = occasion->call->stream;
    if (!flight->is_behind_kernel || flight->stream == stream)
        return true;
    bool may_signal =
        !launch->kernel || (!launch->record_count && launch->kernel != flight->kernel_ahead);
    for (size_t i = 0; i < launch->record_count; i++)
        may_signal |= may_be_read_ahead(launch->records[i], flight, stream);
    return note_signal(flight, may_signal);
}

void cg_flights_note_launch(const struct cg_call *call, const struct cg_launch *launch) {
    cg_flights_sift(note_launch, &(struct cg_occasion){call, .subject = launch, .moves_on = true});
}

static bool survives_write(struct cg_flight *flight, struct cg_occasion *write) {
    if (!flight->is_source || flight->kernel || flight->race.is_seen ||
        !cg_flight_overlaps(flight, write->start, write->bytes))
        return true;
    flight->is_written_next = true;
    return flight->stream == write->call->stream;
}

void cg_flights_overwritten(const struct cg_call *call, uintptr_t start, size_t bytes) {
    cg_flights_sift(survives_write, &(struct cg_occasion){call, .start = start, .bytes = bytes});
}

static bool survives_wait(struct cg_flight *flight, struct cg_occasion *wait) {
    if (cg_flight_is_complete(flight))
        return false;
    if (wait->call->entry && !flight->race.is_seen)
        flight->other_wait = (struct cg_sighting){wait->call->entry, wait->call->site, 0};
    return true;
}

void cg_flights_retire(const struct cg_call *call) {
    cg_flights_sift(survives_wait, &(struct cg_occasion){.call = call});
}

static bool survives_release(struct cg_flight *flight, struct cg_occasion *release) {
    if (!cg_flight_overlaps(flight, release->start, release->bytes))
        return true;
    flight->reviews = 0;
    if (release->waits)
        review(flight, release);
    else if (!cg_flight_is_complete(flight) && !flight->kernel)
        see_race(flight, release->call, CG_RELEASED_IN_FLIGHT);
    return false;
}

void cg_flights_release(const struct cg_call *call, uintptr_t start, size_t bytes,
                        bool call_waits) {
    cg_flights_sift(survives_release, &(struct cg_occasion){call, start, bytes, .waits = call_waits,
                                                            .moves_on = true, .is_last = true});
}

static bool is_on_its_way(struct cg_flight *flight, struct cg_occasion *unused) {
    (void)unused;
    return !cg_marker_has_landed(flight->marker);
}

void cg_flights_drop_landed(void) {
    cg_flights_sift(is_on_its_way, &(struct cg_occasion){.call = &(struct cg_call){0}});
}

void cg_flights_drop_all(void) {
    cg_flights_sift(NULL, &(struct cg_occasion){.call = &(struct cg_call){0}, .is_last = true});
}

void cg_flights_after_fork(void) {
    cg_flights_watched = cg_pending_heap_buffers = 0;
    cg_glance = NULL;
}
