/* Interprets seeded random programs of pinned copies, events, graphs, gates and waits, in two
 * contexts. A buffer is touched only when the reference says that is safe; its contents test the
 * reference in turn. */
#include "common.h"
#include "new_context.h"
#include "order_model.h"

#include <cuda.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    STEPS = 200,
    CONTEXTS = 2,
    STREAMS_A_CONTEXT = 6,
    STREAMS = 10, /* the second context has one of each kind */
    EVENTS = 6,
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
    unsigned char value;            /* once its queued work is over */
    bool was_uploaded_behind_write; /* such an upload is counted as not checked */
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
    cudaEvent_t spare_events[CONTEXTS];
    struct buffer buffers[BUFFERS];
    struct use uses[MODEL_NODES];
} program;

static CUcontext contexts[CONTEXTS];
static _Atomic uint32_t *gates_opened; /* in pinned memory */

static void enter(int context) {
    OK(cuCtxSetCurrent(contexts[context]));
}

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
static struct use *plan(const struct stream *stream, struct use use, int awaited) {
    int node = model_queue(&program.model, stream->model, awaited);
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

static char *device_part_of(const struct stream *stream) {
    return (char *)device_scratch() + (size_t)(1 + stream->model.id) * BUFFER_BYTES;
}

static void upload(const struct stream *stream, struct buffer *buffer) {
    if (!plan(stream, (struct use){buffer, false, 0}, 0))
        return;
    buffer->was_uploaded_behind_write = would_race(buffer, false, 0);
    OK(cudaMemcpyAsync(device_part_of(stream), buffer->bytes, BUFFER_BYTES, UP, stream->handle));
}

static void queue_work(const struct stream *stream, struct buffer *buffer) {
    char *device = device_scratch();
    unsigned choice = below(10);
    if (choice < 6) {
        upload(stream, buffer);
    } else if (choice < 9) {
        if (plan(stream, (struct use){buffer, true, DOWNLOADED}, 0))
            OK(cudaMemcpyAsync(buffer->bytes, device, BUFFER_BYTES, DOWN, stream->handle));
    } else if (fixed) { /* a write to a source behind a host function may be correct */
        struct use *use = plan(stream, (struct use){buffer, true, below(256)}, 0);
        if (use)
            OK(cudaLaunchHostFunc(stream->handle, fill_on_stream, use));
    }
}

/* A chain: perhaps a wait for one event, a copy, and perhaps a record of another. */
static void launch_graph(const struct stream *stream, struct buffer *buffer,
                         const struct event *awaited, struct event *recorded) {
    bool writes = below(3) == 0;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t exec = NULL;
    cudaGraphNode_t wait = NULL;
    cudaGraphNode_t copy = NULL;
    cudaGraphNode_t record = NULL;
    if (!plan(stream, (struct use){buffer, writes, DOWNLOADED}, awaited ? awaited->node : 0))
        return;
    OK(cudaGraphCreate(&graph, 0));
    if (awaited)
        OK(cudaGraphAddEventWaitNode(&wait, graph, NULL, 0, awaited->handle));
    OK(cudaGraphAddMemcpyNode1D(
        &copy, graph, &wait, wait != NULL, writes ? (void *)buffer->bytes : device_part_of(stream),
        writes ? device_scratch() : buffer->bytes, BUFFER_BYTES, writes ? DOWN : UP));
    if (recorded) {
        OK(cudaGraphAddEventRecordNode(&record, graph, &copy, 1, recorded->handle));
        recorded->node = program.model.last_node;
    }
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream->handle));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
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
    /* A query of the legacy stream may see some copies finish, and still say "not ready". */
    bool blocks = below(2) || (!fixed && stream->model.kind == MODEL_LEGACY);
    if (choice == 0) {
        OK(cudaDeviceSynchronize());
        model_context_done(model, stream->model.context, model->last_node);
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
        OK(cudaEventRecord(program.spare_events[stream->model.context], stream->handle));
}

static void record(const struct stream *stream, struct event *event) {
    event->node = model_queue(&program.model, stream->model, 0);
    OK(cudaEventRecord(event->handle, stream->handle));
}

static struct event *event_in(int context) {
    return &program.events[below(EVENTS / CONTEXTS) * CONTEXTS + context];
}

static void wait_until_opened(void *gate) {
    while (*gates_opened < (uintptr_t)gate)
        sched_yield();
}

/* Holds one stream, and refills the source of an upload that the reference puts behind it. */
static void refill_behind_gate(const struct stream *held, struct buffer *buffer) {
    const struct stream *stream = &program.streams[below(STREAMS)];
    uint32_t ticket = *gates_opened + 1;
    if (would_race(buffer, true, 0))
        return;
    model_queue(&program.model, held->model, 0);
    if (below(2))
        OK(cuStreamWaitValue32(held->handle, (CUdeviceptr)gates_opened, ticket,
                               CU_STREAM_WAIT_VALUE_GEQ));
    else
        OK(cudaLaunchHostFunc(held->handle, wait_until_opened, (void *)(uintptr_t)ticket));
    struct event *event = NULL;
    if (!model_orders(held->model, stream->model))
        record(held, event = event_in(held->model.context));
    enter(stream->model.context);
    if (event)
        queue_wait(stream, event);
    upload(stream, buffer);
    refill(buffer);
    REQUIRE(!is_ready(cudaStreamQuery(stream->handle)));
    *gates_opened = ticket;
}

static void take_step(void) {
    const struct stream *stream = &program.streams[below(STREAMS)];
    struct event *event = &program.events[below(EVENTS)];
    struct buffer *buffer = &program.buffers[below(BUFFERS)];
    struct event *own_event = event_in(stream->model.context);
    unsigned choice = below(100);
    enter(stream->model.context);
    if (choice < 3 && fixed) { /* behind a gate or a graph, a race is not proven */
        refill_behind_gate(stream, buffer);
    } else if (choice < 9 && fixed) {
        bool waits = below(2) && event != own_event;
        launch_graph(stream, buffer, waits ? event : NULL, below(2) ? own_event : NULL);
    } else if (choice < 33) {
        queue_work(stream, buffer);
    } else if (choice < 55) {
        touch_if_safe(buffer);
    } else if (choice < 70) {
        record(stream, own_event);
    } else if (choice < 83) {
        if (fixed || event->node) /* an event with no record may be another process's gate */
            queue_wait(stream, event);
    } else if (choice < 85) {
        own_event->node = 0;
        OK(cudaEventDestroy(own_event->handle));
        OK(cudaEventCreate(&own_event->handle));
    } else {
        wait_or_query(stream, event);
    }
}

/* Refills a buffer that only uploads are using, if there is one. */
static bool inject_race(void) {
    for (struct buffer *buffer = program.buffers; buffer < program.buffers + BUFFERS; buffer++) {
        if (would_race(buffer, true, 0) && !would_race(buffer, false, 0) &&
            !buffer->was_uploaded_behind_write) {
            puts("injected");
            refill(buffer);
            return true;
        }
    }
    return false;
}

void before_scenario(void) {
    device_scratch();
    OK(cudaHostAlloc((void **)&gates_opened, sizeof *gates_opened, cudaHostAllocPortable));
    *gates_opened = 0;
    OK(cuCtxGetCurrent(&contexts[0]));
    contexts[1] = new_context();
}

static void wait_for_all(void) {
    for (int context = 0; context < CONTEXTS; context++) {
        enter(context);
        OK(cudaDeviceSynchronize());
    }
}

static struct stream new_stream(int id) {
    int context = id / STREAMS_A_CONTEXT;
    if (id % STREAMS_A_CONTEXT == 0)
        return (struct stream){{id, context, MODEL_LEGACY}, cudaStreamLegacy};
    if (id % STREAMS_A_CONTEXT == 1)
        return (struct stream){{id, context, MODEL_PER_THREAD}, cudaStreamPerThread};
    struct stream stream = {{id, context, id % 2 ? MODEL_BLOCKING : MODEL_NON_BLOCKING}, NULL};
    enter(context);
    OK(cudaStreamCreateWithFlags(&stream.handle, id % 2 ? 0 : cudaStreamNonBlocking));
    return stream;
}

static void set_up(unsigned seed) {
    program = (struct program){.random = seed};
    for (int i = 0; i < STREAMS; i++)
        program.streams[i] = new_stream(i);
    for (int i = 0; i < EVENTS; i++) {
        enter(i % CONTEXTS);
        OK(cudaEventCreate(&program.events[i].handle));
        if (i < CONTEXTS)
            OK(cudaEventCreate(&program.spare_events[i]));
    }
    for (int i = 0; i < BUFFERS; i++) {
        enter(i % CONTEXTS);
        OK(cudaHostAlloc((void **)&program.buffers[i].bytes, BUFFER_BYTES, cudaHostAllocPortable));
        refill(&program.buffers[i]);
    }
    wait_for_all();
}

static void tear_down(void) {
    wait_for_all();
    for (int i = 0; i < CONTEXTS; i++)
        OK(cudaEventDestroy(program.spare_events[i]));
    for (int i = 0; i < STREAMS; i++)
        if (program.streams[i].model.kind >= MODEL_BLOCKING)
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
        for (int step = 0; step < STEPS && program.model.last_node < MODEL_NODES - 4; step++) {
            take_step();
            if (owes_race && step >= STEPS / 4)
                owes_race = !inject_race();
        }
        tear_down();
    }
}
