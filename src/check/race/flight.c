/* The table of watched copies. */
#include "asan/asan.h"
#include "base/options.h"
#include "check/race/checksum.h"
#include "check/race/flight_record.h"
#include "model/touch.h"
#include "model/work.h"
#include "os/os.h"
#include "unwind/unwind.h"
#include <sys/mman.h>

enum {
    MAX_FLIGHTS = 32,
    MAX_EXACT_FLIGHTS = 512,
    FRESH_REVIEWS = 8,
    SMALLEST_PROTECTED = 256 /* a smaller destination may be a flag that the host polls */
};

/* A buffer is read only under the lock, which its release takes too. */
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

static bool add(const struct cg_flight *flight) {
    cg_lock(&lock);
    bool has_room = cg_flights_watched < (cg_options.exact ? MAX_EXACT_FLIGHTS : MAX_FLIGHTS);
    if (has_room) {
        flights[cg_flights_watched++] = *flight;
        if (flight->record && flight->protected_end) {
            flight->record->protections++;
            protect(flight);
        }
    }
    cg_flights_include_fresh = true; /* a review also makes room */
    cg_unlock(&lock);
    return has_room;
}

void cg_flight_watch(const struct cg_call *call, uint64_t moment) {
    struct cg_flight *flight = cg_chosen_flight;
    cg_chosen_flight = NULL;
    choose_pages(flight);
    if (!flight->is_source && flight->record && !flight->protected_end)
        return;
    flight->moment = moment;
    if (!flight->marker.slot)
        flight->marker = cg_services->mark(call);
    cg_count(flight->marker.slot && add(flight) ? CG_COUNT_FLIGHTS : CG_COUNT_UNWATCHED_COPIES);
}

/* What a pass over the table is about. */
struct occasion {
    const struct cg_call *call;
    uintptr_t start;
    size_t bytes;
    bool waits, accuses;
    const void *subject;
    bool has_found;
};

/* Asks `keeps` about each flight; NULL keeps none. A race is judged with the lock let go, and a
 * flight whose verdict has to wait comes back. */
static void sift(bool (*keeps)(struct cg_flight *, struct occasion *), struct occasion *occasion) {
    if (!cg_flights_any())
        return;
    cg_lock(&lock);
    for (size_t i = cg_flights_watched; i--;) {
        bool is_kept = keeps && keeps(&flights[i], occasion);
        const struct cg_race *race = &flights[i].race;
        if (!race->is_seen || (is_kept && race->is_weighed)) {
            if (!is_kept)
                drop_locked(i);
            continue;
        }
        struct cg_flight raced = flights[i];
        drop_locked(i);
        cg_unlock(&lock);
        raced.protected_start = raced.protected_end = 0;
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

static bool is_complete(const struct cg_flight *flight) {
    return cg_order_is_complete(flight->stream, flight->moment);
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

static bool has_source_changed(const struct cg_flight *flight) {
    if (!flight->is_source || flight->protected_end == flight->start + flight->bytes)
        return false;
    if (!flight->record &&
        !(cg_is_readable(flight->start) && cg_is_readable(flight->start + flight->bytes - 1)))
        return false;
    return cg_checksum_quick(flight->start, flight->bytes) != flight->quick_sum ||
           (flight->has_full_sum && cg_checksum(flight->start, flight->bytes) != flight->full_sum);
}

/* A wait for one stream also covers those that it depends on. */
static bool may_cover(const struct cg_stream *awaited, const struct cg_stream *stream) {
    return !awaited || awaited == stream || awaited->oldest_dependency ||
           (awaited == &stream->context->legacy && stream->is_blocking);
}

static bool review(struct cg_flight *flight, struct occasion *occasion) {
    const struct cg_call *call = occasion->call;
    if (is_complete(flight))
        return false;
    bool had_landed = cg_marker_has_landed(flight->marker);
    bool is_awaited = occasion->waits && may_cover(call->stream, flight->stream);
    if (flight->race.is_seen || !(flight->reviews < FRESH_REVIEWS || is_awaited))
        return !had_landed;
    if (++flight->reviews < FRESH_REVIEWS && !had_landed)
        cg_flights_include_fresh = true;
    if (has_frame_ended(call, flight))
        see_race(flight, call, CG_FRAME_LEFT_IN_FLIGHT);
    else if (has_source_changed(flight))
        see_race(flight, call, CG_SOURCE_CHANGED);
    return !had_landed;
}

void cg_flights_review(const struct cg_call *call, bool waits) {
    cg_flights_include_fresh = false;
    sift(review, &(struct occasion){call, .waits = waits});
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

static bool note_copy(struct cg_flight *flight, struct occasion *occasion) {
    const struct cg_side *to = occasion->subject;
    const struct cg_stream *stream = occasion->call->stream;
    if (!flight->is_behind_kernel || flight->stream == stream)
        return true;
    return note_signal(flight, !to || (to->record ? may_be_read_ahead(to->record, flight, stream)
                                                  : to->space == CG_SPACE_DEVICE));
}

void cg_flights_note_copy(const struct cg_call *call, const struct cg_side *to) {
    sift(note_copy, &(struct occasion){call, .subject = to});
}

/* A kernel that is given no block can only be there to write a variable. */
static bool note_launch(struct cg_flight *flight, struct occasion *occasion) {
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
    sift(note_launch, &(struct occasion){call, .subject = launch});
}

/* Within one stream only protection is in the way: the sum would read the new flight's pages. */
static bool survives_write(struct cg_flight *flight, struct occasion *write) {
    if (!flight->is_source || flight->race.is_seen || !overlaps(flight, write->start, write->bytes))
        return true;
    flight->is_written_next = true;
    return flight->stream == write->call->stream && !cg_options.exact;
}

void cg_flights_overwritten(const struct cg_call *call, uintptr_t start, size_t bytes) {
    sift(survives_write, &(struct occasion){call, .start = start, .bytes = bytes});
}

static bool survives_wait(struct cg_flight *flight, struct occasion *wait) {
    if (is_complete(flight))
        return false;
    if (wait->call->entry && !flight->race.is_seen)
        flight->other_wait = (struct cg_sighting){wait->call->entry, wait->call->site, 0};
    return true;
}

void cg_flights_retire(const struct cg_call *call) {
    sift(survives_wait, &(struct occasion){.call = call});
}

static bool survives_release(struct cg_flight *flight, struct occasion *release) {
    if (!overlaps(flight, release->start, release->bytes))
        return true;
    flight->reviews = 0;
    if (release->waits)
        review(flight, release);
    else if (!is_complete(flight))
        see_race(flight, release->call, CG_RELEASED_IN_FLIGHT);
    return false;
}

void cg_flights_release(const struct cg_call *call, uintptr_t start, size_t bytes,
                        bool call_waits) {
    sift(survives_release, &(struct occasion){call, start, bytes, .waits = call_waits});
}

static bool is_on_its_way(struct cg_flight *flight, struct occasion *unused) {
    (void)unused;
    return !cg_marker_has_landed(flight->marker);
}

void cg_flights_drop_landed(void) {
    sift(is_on_its_way, &(struct occasion){.call = &(struct cg_call){0}});
}

void cg_flights_drop_all(void) {
    sift(NULL, &(struct occasion){.call = &(struct cg_call){0}});
}

static bool survives_trap(struct cg_flight *flight, struct occasion *occasion) {
    const struct cg_crash *trap = occasion->subject;
    const struct cg_access *access = &trap->access;
    if (access->start < flight->protected_start || access->start >= flight->protected_end ||
        (flight->is_source && access->kind == CG_ACCESS_READ))
        return true;
    occasion->has_found = true;
    if (!occasion->accuses || !overlaps(flight, access->start, 1) || is_complete(flight))
        return false;
    occasion->accuses = cg_marker_has_landed(flight->marker); /* one pending copy is enough */
    see_race(flight, occasion->call, CG_TOUCHED_IN_FLIGHT);
    flight->race.access = *access;
    return true;
}

bool cg_flights_explain_trap(const struct cg_crash *trap) {
    const struct cg_access *access = &trap->access;
    const struct cg_cuda_block *record = cg_options.exact ? cg_cuda_block_at(access->start) : NULL;
    if (!record || record->kind != CG_CUDA_PINNED || record->state == CG_CUDA_GONE)
        return false;
    struct occasion occasion = {&(struct cg_call){.site = cg_site_of_signal(trap->context)},
                                .subject = trap, .accuses = cg_touch_is_programs(trap)};
    sift(survives_trap, &occasion);
    /* Another thread may be lifting the protection, under the lock, since the fault. */
    cg_lock(&lock);
    cg_unlock(&lock);
    return occasion.has_found || (access->kind == CG_ACCESS_READ ? cg_is_readable(access->start)
                                                                 : cg_is_writable(access->start));
}

void cg_flights_after_fork(void) {
    cg_flights_watched = 0;
    cg_glance = NULL;
}
