/* The first and the last record of a run, and the closing line. */
#pragma once

#include "base/compiler.h"

/* A library that serves many buffers from each CUDA block. */
struct cg_known_pool {
    const char *name;
    const char *module;           /* part of the path of the code that allocates */
    const char *variable, *value; /* the switch that turns it off, if there is one */
    const char *advice;
};

enum {
    CG_POOL_OF_PYTORCH,
    CG_POOL_OF_CUPY,
    CG_KNOWN_POOLS = 4
};
extern CG_HIDDEN const struct cg_known_pool cg_known_pools[CG_KNOWN_POOLS];

/* What the layers above have learnt about this process. */
struct cg_run {
    bool uses_cuda;
    bool has_working_call; /* without a GPU, every call fails */
    bool is_simulated;
    bool has_asan;
    bool has_compute_sanitizer;
    _Atomic bool
        handles_faults; /* by a SIGSEGV handler, which may open protected pages on demand */
    bool has_pool[CG_KNOWN_POOLS];
    _Atomic bool sees_into_pool[CG_KNOWN_POOLS]; /* it tells of its buffers */
    bool has_unknown_python;
    bool has_unknown_messages; /* an MPI or NCCL that could not be hooked */
    bool is_traced;            /* from its start */
    bool has_page_traps;
    _Atomic bool has_watchpoints;
    const char *_Atomic why_no_watchpoints; /* if they were tried */
    bool missed_cuda;                       /* the driver was loaded, and no call reached cuguard */
    const char *malloc_owner;               /* NULL if the heap is guarded by cuguard */
    int driver_version;
    char **arguments;
    int fatal_signal;          /* that is ending the process, or 0 */
    _Atomic int ending_signal; /* the same for one that is no crash, such as SIGTERM */
    uint64_t findings, notes, suppressed;
    uint64_t suspicions; /* among the notes */
};

extern CG_HIDDEN struct cg_run cg_run;

static inline bool cg_pool_is_opaque(size_t pool) {
    return cg_run.has_pool[pool] && !cg_run.sees_into_pool[pool];
}

/* Both are called under the output lock. */
/* A resumed start takes back this process's summary: the exec that it was written for failed. */
void cg_summary_write_start(bool is_resumed);
/* Calls count as checked only if one of them has worked. */
void cg_summary_write_end(bool has_checked);
