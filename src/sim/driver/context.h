/* Contexts. A record is never freed, so streams and events can always see whether theirs is gone.
 */
#pragma once
#include "sim/driver/queue.h"

enum {
    CG_SIM_LIMITS = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1
};

struct CUctx_st {
    enum cg_sim_tag tag;
    uint64_t id; /* 0 while inactive; the primary context gets a new one after each reset */
    CUdevice device;
    unsigned flags, attachments;
    size_t references;        /* of a primary context */
    struct cg_sim_list peers; /* the ids of the contexts whose memory it may access */
    CUstream legacy;
    CUstream barrier;       /* the events that all later work waits for */
    bool has_unjoined_work; /* a blocking stream has work that the legacy stream does not follow */
    size_t limits[CG_SIM_LIMITS];
};

/* The calling thread's current context, or NULL. */
CUcontext cg_sim_context(void);
/* Whether that context can be used. */
CUresult cg_sim_context_check(void);
