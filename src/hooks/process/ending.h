/* Keeps the checks at exit from changing how a process ends. */
#pragma once

#include "base/compiler.h"

/* False if a driver call could wait for good: for a lock held by code that a signal interrupted,
 * or by another thread that is stuck behind a kernel. */
bool cg_ending_may_call_driver(void);
bool cg_ending_is_in_handler(void);

/* After the last destructor. Without cuguard the process would be gone by now, and its other
 * threads may be using what has been destroyed, such as CUDA. If they call exit, it waits. */
void cg_ending_prolong(void);
/* This thread will end the process, and others yield to it. Signal-safe. */
void cg_ending_claim(void);
/* For a thread that is about to end the process in another way. Signal-safe. */
void cg_ending_yield(void);
