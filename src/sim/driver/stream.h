/* Stream handles, and the choice between queueing work and capturing it. */
#pragma once
#include "sim/driver/queue.h"

enum {
    CG_SIM_GREATEST_PRIORITY = -5
};

/* Replaces a handle, which may name a default stream, with its stream. */
CUresult cg_sim_stream_find(CUstream *stream);
/* The same for a call that adds to the stream or waits for it, which a capture may forbid. */
CUresult cg_sim_stream_use(CUstream *stream);

CUresult cg_sim_stream_submit(CUstream stream, const struct cg_sim_work *work);
/* Queues work in a stream already found, and waits for it. */
CUresult cg_sim_stream_run(CUstream stream, const struct cg_sim_work *work);

/* What cuEventRecord and cuStreamWaitEvent do. */
CUresult cg_sim_event_record(CUevent event, CUstream stream, unsigned flags);
CUresult cg_sim_event_await(CUevent event, CUstream stream, unsigned flags);
