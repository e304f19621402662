#include "sim/driver/host.h"
#include "sim/driver/capture.h"
#include "sim/driver/stream.h"
#include <pthread.h>

static struct cg_sim_host_job *waiting, **waiting_end = &waiting;

static void run(void *argument) {
    const struct cg_sim_host_job *job = argument;
    const struct cg_sim_work *work = job->work;
    if (work->kind == CG_SIM_WORK_HOST)
        work->host.fn(work->host.userData);
    else
        work->callback.function(work->callback.handle, job->status, work->callback.argument);
}

static void *serve(void *unused) {
    cg_sim_enter(CG_SIM_NOTHING, false);
    for (;;) {
        while (!waiting)
            cg_sim_sleep(false);
        struct cg_sim_host_job *job = waiting;
        waiting = job->next;
        if (!waiting)
            waiting_end = &waiting;
        cg_sim_call_out(run, job);
        job->done = true;
        cg_sim_wake();
    }
    return unused;
}

void cg_sim_host_start(struct cg_sim_host_job *job, const struct cg_sim_work *work) {
    *job = (struct cg_sim_host_job){.work = work, .status = cg_sim_fault};
    *waiting_end = job;
    waiting_end = &job->next;
    cg_sim_wake();
}

static CUresult start_serving(void) {
    static bool serving;
    pthread_t thread;
    if (!serving) {
        if (pthread_create(&thread, NULL, serve, NULL))
            return CUDA_ERROR_OUT_OF_MEMORY;
        pthread_detach(thread);
        serving = true;
    }
    return CUDA_SUCCESS;
}

CUresult cg_sim_work_host(struct cg_sim_work *work, const CUDA_HOST_NODE_PARAMS *given) {
    if (!given || !given->fn)
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct cg_sim_work){.kind = CG_SIM_WORK_HOST, .host = *given};
    return start_serving();
}

static CUresult launch_function(CUstream stream, CUhostFn function, void *argument) {
    struct cg_sim_work work;
    CG_SIM_TRY(cg_sim_work_host(&work, &(CUDA_HOST_NODE_PARAMS){function, argument}));
    return cg_sim_stream_submit(stream, &work);
}

static CUresult add_callback(CUstream stream, CUstreamCallback function, void *argument) {
    struct cg_sim_work work = {.kind = CG_SIM_WORK_CALLBACK,
                               .callback = {function, stream, argument}};
    CG_SIM_TRY(cg_sim_stream_use(&stream));
    if (stream->capture)
        return cg_sim_capture_ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CG_SIM_TRY(start_serving());
    return cg_sim_stream_submit(stream, &work);
}

CG_SIM_TWINS(cuLaunchHostFunc, _ptsz, (CUstream stream, CUhostFn function, void *argument),
             launch_function(stream, function, argument));
CG_SIM_TWINS(cuStreamAddCallback, _ptsz,
             (CUstream stream, CUstreamCallback function, void *argument, unsigned flags),
             flags || !function ? CUDA_ERROR_INVALID_VALUE
                                : add_callback(stream, function, argument));
