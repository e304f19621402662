/* What the process needs to know of the hooks, without CUDA's headers. */
#pragma once

#include "base/compiler.h"

/* Called once in each process, before the first call of the program's reaches the driver. */
void cg_driver_on_first_call(void (*first_call)(void));

/* Called once cuInit has succeeded, by when the driver has registered its exit handler. */
void cg_driver_on_started(void (*started)(void));

/* From now on this thread's calls go straight to the driver, unchecked and uncounted. */
void cg_driver_stand_aside(void);

/* Whether this thread is inside a driver call that cuguard intercepted. */
bool cg_driver_call_is_active(void);
