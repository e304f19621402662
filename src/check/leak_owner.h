/* Whose code and whose allocations these are, judged by module names alone. */
#pragma once

#include "check/census.h"

/* The driver, the shared CUDA runtime, or the simulator that stands in for them. */
bool cg_leak_code_is_drivers(uintptr_t address);
/* Whether the driver made this call, perhaps through ASan's interceptor. */
bool cg_leak_caller_is_driver(const struct cg_caller *caller);

enum cg_site_owner cg_leak_owner_of(struct cg_site_account *account);

/* The shared library that asked for the memory; NULL if the executable did. */
const char *cg_leak_library_of(cg_site site);
