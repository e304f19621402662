/* Host functions and stream callbacks run one at a time on a thread of the driver's own. */
#pragma once
#include "sim/driver/work.h"

struct cg_sim_host_job {
    struct cg_sim_host_job *next;
    const struct cg_sim_work *work;
    CUresult status;
    bool done;
};

/* Both arguments must stay until the job is done; sleepers are woken then. */
void cg_sim_host_start(struct cg_sim_host_job *job, const struct cg_sim_work *work);
