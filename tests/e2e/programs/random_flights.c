/* Interprets seeded random programs of pinned copies, events, host functions and waits. A buffer is
 * touched only when the reference says that is safe; its contents test the reference in turn. */
#include "common.h"
#include "order_model.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    STEPS = 200,
    STREAMS = 6,
    EVENTS = 4,
    BUFFERS = 6,
    BUFFER_BYTES = 2 * PAGE,
    DOWNLOADED = 0 /* what the start of the device's scratch block holds */
};

struct stream {
    struct model_stream model;
    cudaStream_t handle;
};

struct event {
    cudaEvent_t handle;
    int node;
};

struct buffer {
    unsigned char *bytes;
    unsigned char value; /* once its queued work is over */
};

struct use {
    struct buffer *buffer;
    bool writes;
    unsigned char value;
};

static struct program {
    uint64_t random;
    struct model model;
    struct stream streams[STREAMS];
    struct event events[EVENTS];
    cudaEvent_t spare_event;
    struct buffer buffers[BUFFERS];
    struct use uses[MODEL_NODES];
} program;

static unsigned below(unsigned limit) {
    program.random = program.random * 6364136223846793005U + 1442695040888963407U;
    return (program.random >> 33) % limit;
}

/* Whether a use by the node `user`, or by the host if that is 0, would race with queued work. */
static bool would_race(const struct buffer *buffer, bool writes, int user) {
    for (int node = 1; node <= program.model.last_node; node++)
        if (program.uses[node].buffer == buffer && (writes || program.uses[node].writes) &&
            !program.model.is_complete[node] && !program.model.follows[user][node])
            return true;
    return false;
}

/* NULL, with the model as it was, if the work would race. */
static struct use *plan(const struct stream *stream, struct use use) {
    int node = model_queue(&program.model, stream->model, 0);
    if (would_race(use.buffer, use.writes, node)) {
        memset(program.model.follows[node], 0, sizeof program.model.follows[node]);
        program.model.last_node--;
        return NULL;
    }
    if (use.writes)
        use.buffer->value = use.value;
    program.uses[node] = use;
    return &program.uses[node];
}

static void fill_on_stream(void *argument) {
    const struct use *use = argument;
    memset(use->buffer->bytes, use->value, BUFFER_BYTES);
}

static void queue_work(const struct stream *stream, struct buffer *buffer) {
    char *device = device_scratch();
    unsigned choice = below(10);
    if (choice < 6) {
        char *own_part = device + (size_t)(1 + stream->model.id) * BUFFER_BYTES;
        if (plan(stream, (struct use){buffer, false, 0}))
            OK(cudaMemcpyAsync(own_part, buffer->bytes, BUFFER_BYTES, UP, stream->handle));
    } else if (choice < 9) {
        if (plan(stream, (struct use){buffer, true, DOWNLOADED}))
            OK(cudaMemcpyAsync(buffer->bytes, device, BUFFER_BYTES, DOWN, stream->handle));
    } else if (fixed) { /* a write to a source behind a host function may be correct */
        struct use *use = plan(stream, (struct use){buffer, true, below(256)});
        if (use)
            OK(cudaLaunchHostFunc(stream->handle, fill_on_stream, use));
    }
}

static void refill(struct buffer *buffer) {
    memset(buffer->bytes, ++buffer->value, BUFFER_BYTES);
}

static void touch_if_safe(struct buffer *buffer) {
    if (!would_race(buffer, false, 0))
        REQUIRE(buffer->bytes[below(BUFFER_BYTES)] == buffer->value);
    if (!would_race(buffer, true, 0))
        refill(buffer);
}

static bool is_ready(cudaError_t result) {
    REQUIRE(result == cudaSuccess || result == cudaErrorNotReady);
    return result == cudaSuccess;
}

static void wait_or_query(const struct stream *stream, const struct event *event) {
    struct model *model = &program.model;
    unsigned choice = below(21);
    bool blocks = below(2);
    if (choice == 0) {
        OK(cudaDeviceSynchronize());
        model_context_done(model, 0, model->last_node);
    } else if (choice % 2) {
        if (is_ready((blocks ? cudaStreamSynchronize : cudaStreamQuery)(stream->handle)))
            model_stream_done(model, stream->model, model->last_node);
    } else if (is_ready((blocks ? cudaEventSynchronize : cudaEventQuery)(event->handle))) {
        model_node_done(model, event->node);
    }
}

/* A driver may drop a wait for an event that is over, and with it the order against the legacy
 * stream. The record that follows keeps that order. */
static void queue_wait(const struct stream *stream, const struct event *event) {
    model_queue(&program.model, stream->model, event->node);
    OK(cudaStreamWaitEvent(stream->handle, event->handle, 0));
    if (stream->model.kind != MODEL_NON_BLOCKING)
        OK(cudaEventRecord(program.spare_event, stream->handle));
}

static void take_step(void) {
    const struct stream *stream = &program.streams[below(STREAMS)];
    struct event *event = &program.events[below(EVENTS)];
    struct buffer *buffer = &program.buffers[below(BUFFERS)];
    unsigned choice = below(100);
    if (choice < 30) {
        queue_work(stream, buffer);
    } else if (choice < 55) {
        touch_if_safe(buffer);
    } else if (choice < 70) {
        event->node = model_queue(&program.model, stream->model, 0);
        OK(cudaEventRecord(event->handle, stream->handle));
    } else if (choice < 83) {
        if (fixed || event->node) /* an event with no record may be another process's gate */
            queue_wait(stream, event);
    } else if (choice < 85) {
        event->node = 0;
        OK(cudaEventDestroy(event->handle));
        OK(cudaEventCreate(&event->handle));
    } else {
        wait_or_query(stream, event);
    }
}

/* Refills a buffer that only uploads are using, if there is one. */
static bool inject_race(void) {
    for (struct buffer *buffer = program.buffers; buffer < program.buffers + BUFFERS; buffer++) {
        if (would_race(buffer, true, 0) && !would_race(buffer, false, 0)) {
            puts("injected");
            refill(buffer);
            return true;
        }
    }
    return false;
}

static void set_up(unsigned seed) {
    program = (struct program){.random = seed};
    program.streams[0] = (struct stream){{0, 0, MODEL_LEGACY}, cudaStreamLegacy};
    program.streams[1] = (struct stream){{1, 0, MODEL_PER_THREAD}, cudaStreamPerThread};
    for (int i = 2; i < STREAMS; i++) {
        program.streams[i].model =
            (struct model_stream){i, 0, i % 2 ? MODEL_BLOCKING : MODEL_NON_BLOCKING};
        OK(cudaStreamCreateWithFlags(&program.streams[i].handle,
                                     i % 2 ? 0 : cudaStreamNonBlocking));
    }
    for (int i = 0; i < EVENTS; i++)
        OK(cudaEventCreate(&program.events[i].handle));
    for (int i = 0; i < BUFFERS; i++) {
        OK(cudaMallocHost((void **)&program.buffers[i].bytes, BUFFER_BYTES));
        refill(&program.buffers[i]);
    }
    OK(cudaEventCreate(&program.spare_event));
    device_scratch();
    OK(cudaDeviceSynchronize());
}

static void tear_down(void) {
    OK(cudaDeviceSynchronize());
    OK(cudaEventDestroy(program.spare_event));
    for (int i = 2; i < STREAMS; i++)
        OK(cudaStreamDestroy(program.streams[i].handle));
    for (int i = 0; i < EVENTS; i++)
        OK(cudaEventDestroy(program.events[i].handle));
    for (int i = 0; i < BUFFERS; i++)
        OK(cudaFreeHost(program.buffers[i].bytes));
}

static unsigned setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 1;
}

SCENARIO(random_programs) {
    for (unsigned seed = setting("FIRST_SEED"); seed <= setting("LAST_SEED"); seed++) {
        set_up(seed);
        bool owes_race = !fixed;
        for (int step = 0; step < STEPS; step++) {
            take_step();
            if (owes_race && step >= STEPS / 4)
                owes_race = !inject_race();
        }
        tear_down();
    }
}
