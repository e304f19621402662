/* Above a thread's frames lies what a report needs: the environment and the auxiliary vector, or
 * the thread's own variables. A runaway loop overwrites it before it faults, so a copy is kept. */
#pragma once

#include "base/compiler.h"

/* For the calling thread, once its stack's bounds are known. */
void cg_stack_top_keep(void);
/* Puts it back if it was overwritten. A signal handler calls this before it uses even errno. */
void cg_stack_top_repair(void);
/* Reports a store above the calling thread's stack, if the way up to it was overwritten. */
bool cg_stack_top_explain(const void *context, uintptr_t address);
