#include "driver/host_work.h"

#include "check/flight.h"
#include "check/traffic.h"
#include "driver/stream.h"

struct cg_host_work {
    void *recycler_link;
    void *function, *argument;
    struct cg_stream *stream;
    uint64_t began;
};

static struct cg_lock lock;
static struct cg_recycler recycler;

static void give_back(struct cg_host_work *work) {
    cg_lock(&lock);
    cg_recycler_give(&recycler, work);
    cg_unlock(&lock);
}

/* The function may tell other threads that all before it is complete. */
static struct cg_host_work arrive(struct cg_host_work *handed, bool has_succeeded) {
    const struct cg_host_work work = *handed;
    give_back(handed);
    if (has_succeeded)
        cg_order_stream_done(work.stream, work.began);
    cg_flights_retire(NULL);
    return work;
}

static void run_function(void *handed) {
    const struct cg_host_work work = arrive(handed, true);
    ((CUhostFn)work.function)(work.argument);
}

static void run_callback(CUstream stream, CUresult status, void *handed) {
    const struct cg_host_work work = arrive(handed, status == CUDA_SUCCESS);
    ((CUstreamCallback)work.function)(stream, status, work.argument);
}

/* A captured function runs any number of times, and the program may read it back from its graph. */
static bool wrap(struct cg_hook *hook, CUstream stream, void *function, void **argument) {
    cg_hook_use_stream(hook, stream);
    hook->host_work = NULL;
    if (hook->is_captured || !function)
        return false;
    cg_lock(&lock);
    hook->host_work = cg_recycler_take(&recycler, sizeof *hook->host_work);
    cg_unlock(&lock);
    if (!hook->host_work)
        return false;
    *hook->host_work = (struct cg_host_work){NULL, function, *argument, hook->stream,
                                             cg_order_queued(hook->stream) + 1};
    *argument = hook->host_work;
    return true;
}

bool cg_on_host_function(struct cg_hook *hook, CUstream stream, CUhostFn *function,
                         void **argument) {
    if (wrap(hook, stream, (void *)*function, argument))
        *function = run_function;
    return true;
}

bool cg_on_callback(struct cg_hook *hook, CUstream stream, CUstreamCallback *function,
                    void **argument) {
    if (wrap(hook, stream, (void *)*function, argument))
        *function = run_callback;
    return true;
}

void cg_after_host_function(struct cg_hook *hook) {
    if (hook->result && hook->host_work)
        give_back(hook->host_work);
    cg_after_gate(hook);
}

void cg_after_gate(struct cg_hook *hook) {
    if (!hook->result && !hook->is_captured)
        cg_traffic_gate(&hook->call, hook->stream, cg_order_queued(hook->stream));
}
