/* The program's call in progress, as every check needs it. */
#pragma once

#include "report/finding.h"
#include "report/history.h"

struct cg_stream;

struct cg_call {
    const char *entry;               /* a function, or words such as "the crash"; NULL at exit */
    cg_site site;                    /* a short stack */
    struct cg_caller caller;         /* zero where `site` is all that there is */
    uint64_t began;                  /* see cg_moment_now */
    const struct cg_related *origin; /* where the work was described, if not in this call */
    bool may_call_driver; /* not in a signal handler, in free, or once the driver has shut down */

    /* For a call that queues work or waits for it. */
    bool is_captured;    /* the work is being recorded, and does not run now */
    void *stream_handle; /* never 0: the entry's own default is spelt out */
    struct cg_stream *stream;
};

/* What a look at guards has shown. */
enum cg_answer {
    CG_UNCHECKED,
    CG_WHOLE,
    CG_BROKEN
};

static inline enum cg_answer cg_answer_of_both(enum cg_answer one, enum cg_answer other) {
    return one == CG_WHOLE || other == CG_BROKEN ? other : one;
}

static inline enum cg_answer cg_guard_unread(void) {
    cg_count(CG_COUNT_UNREAD_GUARDS);
    return CG_UNCHECKED;
}

/* The whole stack, which is worth its cost only for a report. */
static inline cg_site cg_call_stack(const struct cg_call *call) {
    return call->caller.pc ? cg_site_of(&call->caller, CG_SITE_MAX_FRAMES) : call->site;
}

/* Proof against host code at this call, for the caller to complete. */
static inline struct cg_finding cg_finding_at(const struct cg_call *call, enum cg_problem problem) {
    return (struct cg_finding){.problem = problem,
                               .origin = CG_ORIGIN_HOST,
                               .strength = CG_PROVEN,
                               .entry = call->entry,
                               .at = cg_call_stack(call)};
}

/* A signal that is about to end the process. */
struct cg_crash {
    int signal;
    const void *context; /* the handler's third argument */
    bool is_fault;       /* raised by the processor, not sent */
    bool has_address;    /* in `access` */
    bool is_in_driver;   /* inside an intercepted call */
    struct cg_access access;
};
