/* Lets one instruction through a page trap, which then closes again. That costs two signals, so it
 * is for runs that may be slow. Both functions are for a signal handler. */
#pragma once

#include "trap/pages.h"

struct cg_step {
    uintptr_t pc;
    uintptr_t address; /* at which it faulted */
    bool is_store;
};

/* SIGTRAP follows the instruction. The trap is lifted instead where the processor cannot step, and
 * once one that stops loads too has cost some tenths of a second. */
void cg_step_begin(struct cg_page_trap *trap, struct cg_step step, void *context);
/* For that SIGTRAP; false for any other. */
bool cg_step_end(void *context, struct cg_step *step);
