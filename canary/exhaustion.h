#pragma once

#include "base/compiler.h"

/* If a fault at this address came from running out of stack, reports the limit and the function
 * that took most of it, and returns true. For a signal handler; `context` is its third argument. */
bool cg_exhaustion_explain(const void *context, uintptr_t address);
