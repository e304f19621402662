/* Names and source lines, from the debug-information helper: a separate process that starts on
 * demand. Thread-safe, malloc-free and usable from a signal handler. */
#pragma once

#include "unwind/frame.h"

enum {
    CG_MAX_INLINED_FRAMES = 24
};

/* Describes one frame of a site: inlined functions first, the physical function last. Always
 * yields at least one frame; without the helper it holds module and offset. Answers are cached.
 * The offset is that of the return address minus one, so addr2line gives the call's own line. */
size_t cg_symbols_frames(uintptr_t return_address, const struct cg_frame **frames);

/* The readable form of a linker name, or that name itself. */
const char *cg_symbols_demangle(const char *name, bool with_parameters);

/* Why the helper cannot be used, in a few words; NULL while it works or was never needed. */
const char *cg_symbols_failure(void);
/* Why a question first went unanswered, even if later ones were answered; or NULL. */
const char *cg_symbols_first_gap(void);

void cg_symbols_after_fork(void);
