#include "model/order.h"

#include "model/work.h"
#include "os/os.h"
#include "os/thread.h"

/* Past any of these, the order is unknown. */
enum {
    MAX_DEPENDENCIES = 256,
    SEARCH_STEPS = 1024,
    SEARCH_DEPTH = 64
};

/* Once its stream's work at `moment` is complete, so is what `on` marks. */
struct cg_dependency {
    struct cg_dependency *next, *previous; /* the oldest one's `previous` is stale */
    uint64_t moment;
    struct cg_event_mark on;
};

struct event {
    struct cg_map_node node;
    struct cg_event_mark mark;
};

/* A destroyed stream's work may still be running, so its record outlives its handle for a while. */
struct handle {
    struct cg_map_node node;
    struct cg_stream *stream;
};

enum {
    RETIRED_STREAMS = 1024
};

_Alignas(64) _Atomic uint64_t cg_latest_moment;
_Alignas(64) atomic_bool cg_order_has_streams;
_Atomic uint64_t cg_order_maybe_done_before;
static _Atomic uint64_t lost_before;
static struct cg_map contexts, handles, events;

/* Guards all that follows, and every stream's dependencies. */
static struct cg_lock lock;
static struct cg_recycler dependencies;
static struct cg_stream *to_settle;
static struct cg_stream *retired[RETIRED_STREAMS];
static size_t retired_count, reused_count;

static bool advance(_Atomic uint64_t *watermark, uint64_t moment) {
    for (uint64_t seen = *watermark; seen < moment;)
        if (atomic_compare_exchange_weak(watermark, &seen, moment))
            return true;
    return false;
}

void cg_order_lose_track(uint64_t before) {
    advance(&lost_before, before);
}

void cg_order_host_may_know(uint64_t before) {
    advance(&cg_order_maybe_done_before, before);
}

static bool is_legacy(const struct cg_stream *stream) {
    return stream == &stream->context->legacy;
}

static void initialise_context(void *record, void *unused) {
    static unsigned count;
    (void)unused;
    struct cg_context *context = record;
    context->number = ++count;
    if (count > 1)
        cg_order_has_streams = true;
    context->legacy.context = context->at_large.context = context;
    context->legacy.is_blocking = true;
}

CG_HOT struct cg_context *cg_context_of(void *handle) {
    if (!handle)
        return NULL;
    struct cg_context *context = cg_map_peek(&contexts, (uintptr_t)handle);
    return context ? context
                   : cg_map_obtain(&contexts, (uintptr_t)handle, sizeof *context,
                                   initialise_context, NULL);
}

/* A thread's record passes to a later thread, and its stream does not. */
struct cg_stream *cg_stream_per_thread(struct cg_context *context) {
    const struct cg_thread *self = cg_thread_self();
    if (!context || !self)
        return NULL;
    void *key = (void *)((uintptr_t)self | (uintptr_t)context->number << 48);
    struct handle *entry = cg_map_find(&handles, (uintptr_t)key);
    if (entry && entry->stream && entry->stream->thread == self->number + 1)
        return entry->stream;
    cg_stream_destroyed(key);
    struct cg_stream *stream = cg_stream_created(key, context, true);
    if (stream) {
        stream->thread = self->number + 1;
        stream->handle = NULL;
    }
    return stream;
}

CG_NOINLINE static struct cg_stream *search_for_stream(void *handle) {
    const struct handle *entry = cg_map_find(&handles, (uintptr_t)handle);
    return entry ? entry->stream : NULL;
}

CG_HOT struct cg_stream *cg_stream_of(void *handle) {
    const struct handle *entry = handle ? cg_map_peek(&handles, (uintptr_t)handle) : NULL;
    return entry ? entry->stream : search_for_stream(handle);
}

static void drop_oldest_dependency_locked(struct cg_stream *stream) {
    struct cg_dependency *oldest = stream->oldest_dependency;
    stream->oldest_dependency = oldest->next;
    stream->dependency_count--;
    cg_recycler_give(&dependencies, oldest);
}

static void forget_oldest_dependency_locked(struct cg_stream *stream) {
    cg_order_lose_track(stream->oldest_dependency->on.before);
    drop_oldest_dependency_locked(stream);
}

static void unlist_locked(struct cg_stream *stream) {
    if (!stream->is_listed)
        return;
    struct cg_stream *before = stream->context->dependents[stream->is_blocking];
    if (before == stream) {
        stream->context->dependents[stream->is_blocking] = stream->next_dependent;
    } else {
        while (before->next_dependent != stream)
            before = before->next_dependent;
        before->next_dependent = stream->next_dependent;
    }
    stream->is_listed = false;
}

static struct cg_stream *take_stream(void) {
    struct cg_stream *stream = NULL;
    cg_lock(&lock);
    if (retired_count - reused_count == RETIRED_STREAMS) {
        stream = retired[reused_count++ % RETIRED_STREAMS];
        while (stream->oldest_dependency)
            forget_oldest_dependency_locked(stream);
        unlist_locked(stream);
        stream->legacy_seen = 0;
    }
    cg_unlock(&lock);
    if (!stream)
        return cg_arena_alloc(cg_align_up(sizeof *stream, 64));
    cg_work_hand_over(stream);
    stream->done_before = cg_moment_now();
    return stream;
}

struct cg_stream *cg_stream_created(void *handle, struct cg_context *context, bool is_blocking) {
    struct handle *entry =
        context ? cg_map_obtain(&handles, (uintptr_t)handle, sizeof *entry, NULL, NULL) : NULL;
    struct cg_stream *stream = !entry ? NULL : entry->stream ? entry->stream : take_stream();
    if (!stream)
        return NULL;
    stream->context = context;
    stream->is_blocking = is_blocking;
    stream->is_unseen = false;
    stream->handle = handle;
    stream->thread = stream->created = 0;
    cg_order_has_streams = true;
    return entry->stream = stream;
}

void cg_stream_destroyed(void *handle) {
    struct cg_stream *stream = cg_stream_of(handle);
    if (!stream)
        return;
    stream->handle = NULL;
    while (stream->queries)
        cg_sleep_us(1);
    cg_map_remove(&handles, (uintptr_t)handle);
    cg_lock(&lock);
    reused_count += retired_count - reused_count == RETIRED_STREAMS;
    retired[retired_count++ % RETIRED_STREAMS] = stream;
    cg_unlock(&lock);
}

static void depend(struct cg_stream *stream, uint64_t moment, struct cg_event_mark on) {
    if (!on.stream || on.stream == stream || cg_order_is_complete(on.stream, on.before - 1))
        return;
    cg_lock(&lock);
    if (stream->dependency_count == MAX_DEPENDENCIES)
        forget_oldest_dependency_locked(stream);
    struct cg_dependency *dependency = cg_recycler_take(&dependencies, sizeof *dependency);
    if (dependency) {
        *dependency = (struct cg_dependency){.moment = moment, .on = on};
        if (stream->dependency_count++) {
            dependency->previous = stream->newest_dependency;
            dependency->previous->next = dependency;
            /* Another thread may have overtaken this one. */
            dependency->moment = cg_max(moment, dependency->previous->moment);
        } else {
            stream->oldest_dependency = dependency;
        }
        stream->newest_dependency = dependency;
    } else {
        cg_order_lose_track(on.before);
    }
    if (!stream->is_listed) {
        stream->is_listed = true;
        stream->next_dependent = stream->context->dependents[stream->is_blocking];
        stream->context->dependents[stream->is_blocking] = stream;
    }
    cg_unlock(&lock);
}

/* Passes the moment on. */
CG_NOINLINE static uint64_t depend_on_legacy(struct cg_stream *stream, uint64_t moment) {
    struct cg_stream *legacy = &stream->context->legacy;
    uint64_t latest = legacy->latest;
    depend(stream, moment, (struct cg_event_mark){legacy, latest + 1});
    CG_STORE(stream->legacy_seen, latest);
    return moment;
}

CG_HOT uint64_t cg_order_queued(struct cg_stream *stream) {
    uint64_t moment = atomic_fetch_add_explicit(&cg_latest_moment, 1, memory_order_relaxed) + 1;
    if (!stream)
        return moment;
    struct cg_context *context = stream->context;
    if (stream == &context->legacy && cg_order_has_streams) {
        advance(&stream->latest, moment); /* other streams' order rests on it */
        return moment;
    }
    CG_STORE(stream->latest, moment);
    if (CG_UNLIKELY(stream->is_unseen))
        cg_order_lose_track(moment + 1);
    if (!stream->is_blocking || stream == &context->legacy)
        return moment;
    CG_STORE(context->latest_beside_legacy, moment);
    return context->legacy.latest > stream->legacy_seen ? depend_on_legacy(stream, moment) : moment;
}

static uint64_t latest_lasting_work(const struct cg_stream *stream) {
    return stream->latest == stream->latest_instant ? stream->latest_before_instants
                                                    : stream->latest;
}

uint64_t cg_order_queued_instant(struct cg_stream *stream) {
    if (!stream)
        return cg_order_queued(NULL);
    CG_STORE(stream->latest_before_instants, latest_lasting_work(stream));
    uint64_t moment = cg_order_queued(stream);
    CG_STORE(stream->latest_instant, moment);
    return moment;
}

bool cg_order_is_last_work(const struct cg_stream *stream, uint64_t moment) {
    const struct cg_context *context = stream->context;
    uint64_t implicit = is_legacy(stream)     ? context->latest_beside_legacy
                        : stream->is_blocking ? context->legacy.latest
                                              : 0;
    return cg_max(latest_lasting_work(stream), implicit) <= moment;
}

void cg_order_event_recorded(void *event, struct cg_stream *stream) {
    uint64_t moment = cg_order_queued_instant(stream);
    struct event *record = cg_map_obtain(&events, (uintptr_t)event, sizeof *record, NULL, NULL);
    if (record)
        record->mark = (struct cg_event_mark){stream, moment + 1};
}

void cg_order_event_forgotten(void *event) {
    cg_map_remove(&events, (uintptr_t)event);
}

struct cg_event_mark cg_order_event_mark(void *event) {
    const struct event *record = cg_map_find(&events, (uintptr_t)event);
    return record ? record->mark : (struct cg_event_mark){0};
}

void cg_order_stream_waits(struct cg_stream *stream, struct cg_event_mark mark) {
    if (stream)
        depend(stream, cg_order_queued(stream), mark);
}

struct search {
    const struct cg_stream *stream;
    uint64_t moment, number;
    int steps_left;
};

/* Walks back from the stream's work before that moment. Only waits that were queued after the work
 * sought can lead to it, and the newest is the likeliest. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool reaches_locked(struct search *search, struct cg_stream *stream, uint64_t before,
                           int depth) {
    const struct cg_stream *sought = search->stream;
    if (before <= search->moment)
        return false;
    if (stream == sought ||
        (is_legacy(stream) && sought->is_blocking && sought->context == stream->context))
        return true;
    if (stream->search.number == search->number && stream->search.before >= before)
        return false;
    stream->search.number = search->number;
    stream->search.before = before;
    if (depth == SEARCH_DEPTH)
        search->steps_left = 0;
    const struct cg_dependency *wait = stream->newest_dependency;
    for (unsigned left = stream->dependency_count;
         left && wait->moment > search->moment && --search->steps_left > 0;
         left--, wait = wait->previous)
        if (wait->moment < before &&
            reaches_locked(search, wait->on.stream, wait->on.before, depth + 1))
            return true;
    for (struct cg_stream *other = is_legacy(stream) ? stream->context->dependents[true] : NULL;
         other && --search->steps_left > 0; other = other->next_dependent)
        if (reaches_locked(search, other, before, depth + 1))
            return true;
    return false;
}

enum cg_precedence cg_order_precedes(const struct cg_stream *stream, uint64_t moment,
                                     struct cg_stream *later_stream, uint64_t later_moment) {
    static uint64_t searches;
    struct cg_stream *legacy = &later_stream->context->legacy;
    cg_lock(&lock);
    struct search search = {stream, moment, ++searches, SEARCH_STEPS};
    bool is_found = reaches_locked(&search, later_stream, later_moment + 1, 0) ||
                    (later_moment == CG_NEW_WORK && later_stream->is_blocking &&
                     reaches_locked(&search, legacy, legacy->latest + 1, 0));
    cg_unlock(&lock);
    if (is_found)
        return CG_PRECEDES;
    return search.steps_left <= 0 || moment < lost_before || later_stream->is_unseen
               ? CG_MAY_PRECEDE
               : CG_UNORDERED;
}

static bool advance_stream(struct cg_stream *stream, uint64_t before) {
    return advance(
        is_legacy(stream) ? &stream->context->blocking_done_before : &stream->done_before, before);
}

static void schedule_locked(struct cg_stream *stream) {
    if (stream->is_to_settle)
        return;
    stream->is_to_settle = true;
    stream->next_to_settle = to_settle;
    to_settle = stream;
}

/* Also prunes the list of those that have no dependencies left. */
static void schedule_dependents_locked(struct cg_context *context, bool blocking_ones) {
    struct cg_stream *stream = context->dependents[blocking_ones];
    struct cg_stream *kept = NULL;
    for (struct cg_stream *next; stream; stream = next) {
        next = stream->next_dependent;
        stream->is_listed = stream->oldest_dependency;
        if (!stream->is_listed)
            continue;
        stream->next_dependent = kept;
        kept = stream;
        schedule_locked(stream);
    }
    context->dependents[blocking_ones] = kept;
}

static void schedule_after_advance_locked(struct cg_stream *stream) {
    if (is_legacy(stream))
        schedule_dependents_locked(stream->context, true);
    else
        schedule_locked(stream);
}

/* Passes completion back along dependencies, with a work list since chains can be long. */
static void settle_locked(void) {
    while (to_settle) {
        struct cg_stream *stream = to_settle;
        to_settle = stream->next_to_settle;
        stream->is_to_settle = false;
        while (stream->oldest_dependency &&
               cg_order_is_complete(stream, stream->oldest_dependency->moment)) {
            struct cg_event_mark on = stream->oldest_dependency->on;
            drop_oldest_dependency_locked(stream);
            if (advance_stream(on.stream, on.before))
                schedule_after_advance_locked(on.stream);
        }
    }
}

CG_NOINLINE static void settle_after_advance(struct cg_stream *stream) {
    cg_lock(&lock);
    schedule_after_advance_locked(stream);
    settle_locked();
    cg_unlock(&lock);
}

CG_HOT void cg_order_stream_done(struct cg_stream *stream, uint64_t before) {
    if (!stream || !advance_stream(stream, before))
        return;
    if (is_legacy(stream) ? !!stream->context->dependents[true] : !!stream->oldest_dependency)
        settle_after_advance(stream);
}

void cg_order_context_done(struct cg_context *context, uint64_t before) {
    if (!context || !advance(&context->done_before, before))
        return;
    if (!context->dependents[false] && !context->dependents[true])
        return;
    cg_lock(&lock);
    schedule_dependents_locked(context, false);
    schedule_dependents_locked(context, true);
    settle_locked();
    cg_unlock(&lock);
}
