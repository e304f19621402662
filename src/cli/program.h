/* What a program's file says about how well it can be checked. */
#pragma once

#include "base/compiler.h"

/* Each is false where it cannot be told, as for a script or a missing file. */
struct cg_program {
    bool is_static;
    bool is_privileged; /* gains rights when this user runs it */
    bool has_static_runtime;
};

/* Looks for a name without a slash in PATH. */
struct cg_program cg_program_inspect(const char *name);
