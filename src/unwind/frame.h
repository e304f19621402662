/* One frame of a stack, by name. */
#pragma once

#include "base/compiler.h"

/* Strings live as long as the process. Each is NULL, and the line 0, where unknown. */
struct cg_frame {     /* NOLINT(clang-analyzer-optin.performance.Padding) */
    const char *name; /* demangled, without parameters */
    const char *file; /* absolute where the debug information allows */
    unsigned line;
    const char *module;
    uintptr_t offset; /* the address in the module's file, or the run-time address without one */
    bool module_defines_new; /* or delete: a global operator, exported or not */
    bool is_python;          /* and so, without module and offset */
};
