#include "hooks/cuda/host_work.h"

#include "hooks/cuda/stream.h"
#include "model/roots.h"
#include "os/os.h"

enum {
    RECORDS_AT_ONCE = 512
};

struct cg_host_work {
    struct cg_host_work *next_spare;
    void *function, *argument;
    struct cg_stream *stream;
    uint64_t began;
};

static struct cg_lock lock;
static struct cg_host_work *spares;

static void give_back(struct cg_host_work *work) {
    cg_lock(&lock);
    *work = (struct cg_host_work){.next_spare = spares};
    spares = work;
    cg_unlock(&lock);
}

/* A queued argument may be the only pointer to its block, so leak scans search these records. */
static struct cg_host_work *make_records(void) {
    struct cg_host_work *fresh = cg_pages_map(RECORDS_AT_ONCE * sizeof *fresh);
    if (!fresh)
        return NULL;
    cg_roots_add((uintptr_t)fresh, RECORDS_AT_ONCE * sizeof *fresh);
    for (size_t i = 1; i < RECORDS_AT_ONCE; i++)
        give_back(&fresh[i]);
    return fresh;
}

static struct cg_host_work *take(void) {
    cg_lock(&lock);
    struct cg_host_work *work = spares;
    if (work)
        spares = work->next_spare;
    cg_unlock(&lock);
    return work ? work : make_records();
}

/* The function may tell other threads that all before it is complete. */
static struct cg_host_work arrive(struct cg_host_work *handed, bool has_succeeded) {
    const struct cg_host_work work = *handed;
    give_back(handed);
    if (has_succeeded)
        cg_order_stream_done(work.stream, work.began);
    cg_event_host_function_reached(work.began - 1);
    return work;
}

static void run_function(void *handed) {
    const struct cg_host_work work = arrive(handed, true);
    ((CUhostFn)work.function)(work.argument);
    cg_event_host_function_returned();
}

static void run_callback(CUstream stream, CUresult status, void *handed) {
    const struct cg_host_work work = arrive(handed, status == CUDA_SUCCESS);
    ((CUstreamCallback)work.function)(stream, status, work.argument);
    cg_event_host_function_returned();
}

/* A captured function runs any number of times, and the program may read it back from its graph. */
static bool wrap(struct cg_hook *hook, CUstream stream, void *function, void **argument) {
    cg_hook_use_stream(hook, stream);
    hook->host_work = NULL;
    if (hook->call.is_captured || !function)
        return false;
    hook->host_work = take();
    if (!hook->host_work)
        return false;
    *hook->host_work = (struct cg_host_work){NULL, function, *argument, hook->call.stream,
                                             cg_order_queued(hook->call.stream) + 1};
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

bool cg_on_gate(struct cg_hook *hook, CUstream stream) {
    cg_hook_use_stream(hook, stream);
    if (!hook->call.is_captured)
        cg_event_will_write_value(&hook->call);
    return true;
}

void cg_after_gate(struct cg_hook *hook) {
    if (!hook->result && !hook->call.is_captured)
        cg_event_gate_queued(&hook->call);
}
