/* Stream capture, and the calls that it forbids. A check that fails ruins the captures at fault. */
#pragma once
#include "sim/driver/queue.h"
#include <pthread.h>

struct cg_sim_capture {
    uint64_t id;
    CUgraph graph;
    CUstream origin;
    struct cg_sim_list streams;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool ruined;
};

/* For a call such as an allocation, which the capture modes may bar. */
CUresult cg_sim_capture_check_unsafe(void);
/* For a call that uses a stream. */
CUresult cg_sim_capture_check_stream(CUstream stream);
/* For a wait on a whole context. */
CUresult cg_sim_capture_check_context(CUcontext context);

/* Invalidates a capture and returns `error`. */
CUresult cg_sim_capture_ruin(struct cg_sim_capture *capture, CUresult error);

/* NULL once that capture has ended. */
struct cg_sim_capture *cg_sim_capture_find(uint64_t id);
CUresult cg_sim_capture_add(CUstream stream, const struct cg_sim_work *work);
/* Makes a stream part of a capture, and its next work depend on `nodes`. */
CUresult cg_sim_capture_join(struct cg_sim_capture *capture, CUstream stream,
                             const struct cg_sim_list *nodes);
/* For a stream that is being destroyed. */
void cg_sim_capture_forget(CUstream stream);
/* For a context that is ending. */
void cg_sim_capture_forget_all_in(CUcontext context);
