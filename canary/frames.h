/* A shadow of the call stack, kept for code built with -finstrument-functions. */
#pragma once

#include "os/thread.h"
#include "unwind/site.h"

void cg_frame_enter(uintptr_t function, const struct cg_caller *caller);

/* Verifies the return address and the saved frame pointer, and ends the process if they changed.
 * Then gives `verify` each buffer that the function or its callees used in a copy. */
void cg_frame_exit(uintptr_t function, const struct cg_caller *caller,
                   void (*verify)(uintptr_t buffer, cg_site site));

void cg_frame_add_buffer(uintptr_t buffer);

/* Notes a buffer for the innermost function; does nothing in a thread without instrumented code. */
static inline void cg_frame_uses_buffer(uintptr_t buffer) {
    if (CG_UNLIKELY(cg_thread_storage_if_made(CG_SLOT_FRAMES)))
        cg_frame_add_buffer(buffer);
}
