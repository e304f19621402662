/* Turns the C library's own aborts, those of _FORTIFY_SOURCE among them, into findings. */
#pragma once

#include "base/compiler.h"

/* Names the _chk call that the thread is about to make; a NULL function, once it has returned. */
void cg_fortify_note(const char *function, const void *to, size_t room);

/* For a SIGABRT handler: true if it reported the C library's reason for the abort. */
bool cg_fortify_explain_abort(const void *context);
