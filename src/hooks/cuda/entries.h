/* The hooks that calls.def describes. */
#pragma once

#include "hooks/cuda/hook.h"

/* Ends with NULL. */
extern CG_HIDDEN struct cg_entry *const cg_entries[];

/* Exports a function under a driver's name, which cuda.h may have made a macro, and declares a
 * hidden twin whose address no other module can take over. */
#define CG_DECLARE_HOOK(function, name, parameters)                                                \
    static CUresult function parameters;                                                           \
    CG_EXPORT CUresult exported_##function parameters __asm__(name)                                \
        __attribute__((alias(#function)));
