/* Makes a seeded random program of copies and memsets that is correct, and runs it with one of its
 * waits left out, or with none in the twin. It first says whether the reference sees a race. */
#include "common.h"
#include "order_model.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    STREAMS = 6,
    BUFFERS = 5,
    USES = 30,
    MAX_STEPS = 250
};

static const enum model_stream_kind kinds[STREAMS] = {MODEL_LEGACY,       MODEL_PER_THREAD,
                                                      MODEL_BLOCKING,     MODEL_NON_BLOCKING,
                                                      MODEL_NON_BLOCKING, MODEL_NON_BLOCKING};

struct step {
    enum {
        FILL,
        COPY,
        RECORD,
        WAIT_EVENT, /* the waits come last */
        SYNC_EVENT,
        SYNC_STREAM,
        SYNC_DEVICE
    } kind;
    int stream, to, from;
    int record; /* the step whose event it waits for */
};

static struct step steps[MAX_STEPS];
static int step_count, node_of[MAX_STEPS];
static struct model model;
static uint64_t random_state;

static int below(int limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % limit);
}

static bool conflict(const struct step *a, const struct step *b) {
    if (a->kind > COPY ||
        (a->kind == COPY && b->kind == COPY && a->to == b->to && a->from == b->from))
        return false;
    return a->to == b->to || (a->kind == COPY && a->from == b->to) ||
           (b->kind == COPY && b->from == a->to);
}

/* The first step that races with a later one, or -1. */
static int find_race(int dropped) {
    memset(&model, 0, sizeof model);
    for (int i = 0; i < step_count; i++) {
        const struct step *step = &steps[i];
        const struct model_stream stream = {step->stream + 1, 0, kinds[step->stream]};
        if (i == dropped)
            continue;
        if (step->kind == SYNC_DEVICE)
            model_context_done(&model, 0, model.last_node);
        else if (step->kind == SYNC_STREAM)
            model_stream_done(&model, stream, model.last_node);
        else if (step->kind == SYNC_EVENT)
            model_node_done(&model, node_of[step->record]);
        else
            node_of[i] =
                model_queue(&model, stream, step->kind == WAIT_EVENT ? node_of[step->record] : 0);
        for (int j = 0; j < i && step->kind <= COPY; j++)
            if (conflict(&steps[j], step) && !model.is_complete[node_of[j]] &&
                !model.follows[node_of[i]][node_of[j]])
                return j;
    }
    return -1;
}

/* The wait may go to a third stream, which leaves a chain for the next one to complete. */
static void add_use(struct step use) {
    int via = -1;
    for (int rival; steps[step_count++] = use, (rival = find_race(-1)) >= 0;) {
        int choice = below(20);
        int source = via < 0 ? steps[rival].stream : via;
        step_count--;
        if (choice < 3) {
            steps[step_count++] =
                (struct step){.kind = choice ? SYNC_STREAM : SYNC_DEVICE, .stream = source};
            via = -1;
            continue;
        }
        int record = step_count++;
        via = choice > 14 ? below(STREAMS) : -1;
        steps[record] = (struct step){.kind = RECORD, .stream = source};
        steps[step_count++] = (struct step){.kind = choice < 5 ? SYNC_EVENT : WAIT_EVENT,
                                            .stream = via < 0 ? use.stream : via,
                                            .record = record};
    }
}

static void run(int dropped) {
    cudaStream_t streams[STREAMS] = {cudaStreamLegacy, cudaStreamPerThread};
    cudaEvent_t events[MAX_STEPS];
    void *buffers[BUFFERS];
    for (int i = MODEL_BLOCKING; i < STREAMS; i++)
        OK(cudaStreamCreateWithFlags(&streams[i], kinds[i] == MODEL_NON_BLOCKING));
    for (int i = 0; i < BUFFERS; i++)
        OK(cudaMalloc(&buffers[i], BYTES));
    for (int i = 0; i < step_count; i++) {
        const struct step *step = &steps[i];
        cudaStream_t stream = streams[step->stream];
        if (i == dropped)
            continue;
        if (step->kind == FILL)
            OK(cudaMemsetAsync(buffers[step->to], i, BYTES, stream));
        else if (step->kind == COPY)
            OK(cudaMemcpyAsync(buffers[step->to], buffers[step->from], BYTES, cudaMemcpyDefault,
                               stream));
        else if (step->kind == RECORD)
            OK(cudaEventCreate(&events[i]) || cudaEventRecord(events[i], stream));
        else if (step->kind == WAIT_EVENT)
            OK(cudaStreamWaitEvent(stream, events[step->record], 0));
        else if (step->kind == SYNC_EVENT)
            OK(cudaEventSynchronize(events[step->record]));
        else
            OK(step->kind == SYNC_STREAM ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize());
    }
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < BUFFERS; i++)
        OK(cudaFree(buffers[i]));
}

SCENARIO(random_program) {
    const char *seed = getenv("SEED");
    random_state = seed ? strtoul(seed, NULL, 10) : 1;
    for (int i = 0; i < USES && step_count < MAX_STEPS - 50; i++) {
        struct step use = {.kind = below(3) ? COPY : FILL};
        use.stream = below(STREAMS);
        use.to = below(BUFFERS);
        use.from = (use.to + 1 + below(BUFFERS - 1)) % BUFFERS;
        add_use(use);
    }
    int dropped = -1;
    while (!fixed && (dropped < 0 || steps[dropped].kind < WAIT_EVENT))
        dropped = below(step_count);
    puts(find_race(dropped) < 0 ? "no race" : "a race");
    run(dropped);
}
