/* Leaks. Once main has returned, a pool in its locals looks just like a leak; so a finding needs
 * loss that was seen to rise while the program ran. docs/leaks.md has the rule. */
#pragma once

#include "check/call.h"
#include <stdatomic.h>

/* At the first CUDA call of a process. */
void cg_leaks_start(void);

enum {
    CG_CALLS_BETWEEN_LEAK_CHECKS = 8
};

/* After that many CUDA calls of a thread. Decides whether a look is due. */
void cg_leaks_after_calls(void);

extern CG_HIDDEN _Atomic int cg_leaks_calls_left_to_look;

static inline bool cg_leaks_look_is_due(void) {
    return atomic_load_explicit(&cg_leaks_calls_left_to_look, memory_order_relaxed) > 0;
}

/* After each CUDA call while one is due, with no lock held. It may be put off for some calls. */
void cg_leaks_look(const struct cg_call *call);

/* Of the intercepted entries, only the cuGraph family begins with these letters. */
static inline bool cg_leaks_is_graph_call(const struct cg_call *call) {
    return call->entry[2] == 'G' && call->entry[3] == 'r';
}

void cg_leaks_after_graph_call(const struct cg_call *call);

/* These two write all their findings and return, whatever halt_on_error says. */

/* At exit, while the driver still works. */
void cg_leaks_report_lost(void);
/* After the last destructor, for leaks=full. */
void cg_leaks_report_unreleased(void);
