/* One intercepted call, from its entry to its return. calls.def says what happens in between. */
#pragma once

#include "events/events.h"
#include "hooks/cuda/library.h"
#include "model/handle.h"
#include "report/history.h"

/* One ABI of one driver entry. */
struct cg_entry {
    const char *name; /* as exported */
    int version;      /* at which the resolver first gives this ABI */
    bool is_per_thread;
    void *hook;
    void *_Atomic real;
};

struct cg_hook {
    struct cg_call call;
    const struct cg_entry *entry;
    void *real;
    CUresult result; /* an error, until the real call or a handler sets it */
    struct cg_history *history;
    struct cg_past_call *past;
    bool has_paused_leaks;
    bool has_doubt; /* it was given `doubted`, which is either destroyed or made anew, unseen */

    /* What a handler keeps for after the real call. */
    union {
        struct cg_transfer transfer;
        struct cg_launch launch;
        struct cg_event_mark marks[2];
        struct {
            CUcontext context;
            struct cg_cuda_block *claimed;
        };
        struct cg_host_work *host_work;
    };
    const CUlaunchConfig *launch_config;
    struct cg_handle doubted;
};

/* The call's `caller` is set. False if the call is to go straight to `hook->real`: it was made from
 * inside another one. */
bool cg_hook_begin(struct cg_hook *hook, struct cg_entry *entry);
CUresult cg_hook_end(struct cg_hook *hook);

void cg_after_init(struct cg_hook *hook);

/* Keeps the runtime's own set-up out of the history, where it would bear the name of the user's
 * call. */
static inline void cg_hook_hide(struct cg_hook *hook) {
    if (!hook->result)
        hook->past->entry = NULL;
}
