/* Turns the C library's own aborts, those of _FORTIFY_SOURCE among them, into findings. */
#pragma once

#include "base/compiler.h"

/* For a SIGABRT handler: true if it reported the C library's reason for the abort. */
bool cg_fortify_explain_abort(const void *context);
