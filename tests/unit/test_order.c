/* Runs seeded random programs against the ordering module and a plain reference. */
#include "../e2e/programs/order_model.h"
#include "model/order.h"
#include "runner.h"

enum {
    PROGRAMS = 1500,
    STEPS = 160,
    CONTEXTS = 2,
    STREAMS = 6 * CONTEXTS,
    EVENTS = 4
};

struct stream {
    struct model_stream model;
    struct cg_stream *real;
};

/* A wait sees the work that was queued when it began, and returns some steps later. */
struct wait {
    enum {
        NO_WAIT,
        FOR_STREAM,
        FOR_EVENT,
        FOR_CONTEXT
    } kind;
    struct stream stream;
    struct cg_event_mark mark;
    int node;
};

static struct program {
    uint64_t random;
    struct model model;
    struct stream streams[STREAMS];
    int events[EVENTS]; /* the node of the latest record */
    struct wait wait;
    struct {
        struct cg_stream
            *stream; /* NULL for a record or a wait, which has no moment to ask about */
        uint64_t moment;
    } work[MODEL_NODES];
} program;

static size_t complete_count, pending_count;

static unsigned below(unsigned limit) {
    return (next_random(&program.random) >> 16) % limit;
}

static void open_stream(struct stream *stream, struct cg_context *context, int context_index,
                        enum model_stream_kind kind) {
    static int last_id;
    stream->model = (struct model_stream){++last_id, context_index, kind};
    if (kind == MODEL_LEGACY)
        stream->real = &context->legacy;
    else if (kind == MODEL_PER_THREAD)
        stream->real = cg_stream_per_thread(context);
    else
        stream->real = cg_stream_created(stream, context, kind == MODEL_BLOCKING);
}

static enum model_stream_kind any_created_kind(void) {
    return below(2) ? MODEL_BLOCKING : MODEL_NON_BLOCKING;
}

/* The handle comes back at once, as it may from the driver. */
static void replace_stream(struct stream *stream) {
    if (stream->model.kind < MODEL_BLOCKING)
        return;
    cg_stream_destroyed(stream);
    open_stream(stream, stream->real->context, stream->model.context, any_created_kind());
}

static void begin_wait(const struct stream *stream, int *event) {
    struct wait wait = {
        FOR_STREAM, *stream, {stream->real, cg_moment_now()}, program.model.last_node};
    unsigned choice = below(12);
    if (choice == 0)
        wait.kind = FOR_CONTEXT;
    else if (choice > 5)
        wait = (struct wait){.kind = FOR_EVENT, .mark = cg_order_event_mark(event), .node = *event};
    program.wait = wait;
}

static void end_wait(void) {
    struct wait wait = program.wait;
    program.wait.kind = NO_WAIT;
    if (wait.kind == FOR_CONTEXT) {
        cg_order_context_done(wait.stream.real->context, wait.mark.before);
        model_context_done(&program.model, wait.stream.model.context, wait.node);
    } else if (wait.kind == FOR_STREAM) {
        cg_order_stream_done(wait.mark.stream, wait.mark.before);
        model_stream_done(&program.model, wait.stream.model, wait.node);
    } else if (wait.kind == FOR_EVENT) {
        cg_order_stream_done(wait.mark.stream, wait.mark.before);
        model_node_done(&program.model, wait.node);
    }
}

static void take_step(void) {
    struct stream *stream = &program.streams[below(STREAMS)];
    int *event = &program.events[below(EVENTS)];
    unsigned choice = below(100);
    if (choice < 35) {
        int node = model_queue(&program.model, stream->model, 0);
        program.work[node].stream = stream->real;
        program.work[node].moment = cg_order_queued(stream->real);
    } else if (choice < 55) {
        *event = model_queue(&program.model, stream->model, 0);
        cg_order_event_recorded(event, stream->real);
    } else if (choice < 75) {
        model_queue(&program.model, stream->model, *event);
        cg_order_stream_waits(stream->real, cg_order_event_mark(event));
    } else if (choice < 78) {
        *event = 0;
        cg_order_event_forgotten(event);
    } else if (choice < 81) {
        replace_stream(stream);
    } else if (choice < 90) {
        begin_wait(stream, event); /* one that it replaces was a query that said "not ready" */
    } else {
        end_wait();
    }
}

static void compare(int seed, int step) {
    for (int node = 1; node <= program.model.last_node; node++) {
        if (!program.work[node].stream)
            continue;
        bool is_complete = program.model.is_complete[node];
        if (cg_order_is_complete(program.work[node].stream, program.work[node].moment) !=
            is_complete)
            ck_abort_msg("seed %d, step %d: node %d should be %s", seed, step, node,
                         is_complete ? "complete" : "pending");
        ++*(is_complete ? &complete_count : &pending_count);
    }
}

static void run_program(int seed) {
    static char context_handles[PROGRAMS + 1][CONTEXTS];
    program = (struct program){.random = seed * 0x9e3779b97f4a7c15};
    for (int i = 0; i < STREAMS; i++) {
        int rank = i / CONTEXTS;
        open_stream(&program.streams[i], cg_context_of(&context_handles[seed][i % CONTEXTS]),
                    i % CONTEXTS,
                    rank <= MODEL_NON_BLOCKING ? (enum model_stream_kind)rank : any_created_kind());
    }
    for (int step = 0; step < STEPS; step++) {
        take_step();
        compare(seed, step);
    }
    for (int i = 0; i < STREAMS; i++)
        cg_stream_destroyed(&program.streams[i]);
    for (int i = 0; i < EVENTS; i++)
        cg_order_event_forgotten(&program.events[i]);
}

START_TEST(random_programs_agree_with_the_reference) {
    for (int seed = 1; seed <= PROGRAMS; seed++)
        run_program(seed);
    ck_assert_uint_gt(complete_count, pending_count / 10);
    ck_assert_uint_gt(pending_count, complete_count / 10);
}

Suite *test_suite(void) {
    return SUITE_OF("order", random_programs_agree_with_the_reference);
}
