/* Calls that failed. A failure is a suspicion, until its result is used. */
#pragma once

#include "model/call.h"

/* False for errors that belong to an earlier kernel, or to the runtime's start or end. Those get no
 * note. */
bool cg_error_is_about_the_call(int error);

/* `space` is that of the memory which the call was to allocate, if any. */
void cg_failure_note(const struct cg_call *call, int error, size_t bytes, enum cg_space space);
void cg_failure_of_launch(const struct cg_call *call, int error, const unsigned grid[3],
                          const unsigned threads[3]);
/* A note, in a process that uses CUDA. Called from inside malloc. */
void cg_failure_of_malloc(size_t bytes, cg_site site);
