/* Whose code and whose allocations these are, judged by module names alone. */
#pragma once

#include "unwind/site.h"

enum cg_site_owner {
    CG_OWNER_PROGRAM = 1, /* or a library of the program's */
    CG_OWNER_LIBC,
    CG_OWNER_DRIVER
};

/* The driver, the shared CUDA runtime, or the simulator that stands in for them. */
bool cg_code_is_drivers(uintptr_t address);
/* Whether the driver made this call, perhaps through ASan's interceptor. */
bool cg_caller_is_driver(const struct cg_caller *caller);

/* Of a heap block. */
enum cg_site_owner cg_owner_of(cg_site site);

/* The shared library that asked for the memory; NULL if the executable did. */
const char *cg_library_of(cg_site site);
