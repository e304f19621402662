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

/* Whether the code is not the user's to change: an interpreter, a framework, an installed library,
 * or in no module. */
bool cg_code_is_system(uintptr_t address);

enum {
    CG_CODE_PAGE_BITS = 12
};
/* For pages of which that was lately true: twice the page's number, plus one if the code is
 * Python's, PyTorch's or the driver's. */
extern CG_HIDDEN _Atomic uintptr_t cg_system_code_pages[1 << 12];

CG_INLINE _Atomic uintptr_t *cg_system_code_page(uintptr_t address) {
    return &cg_system_code_pages[(address >> CG_CODE_PAGE_BITS) % CG_COUNT(cg_system_code_pages)];
}

CG_INLINE bool cg_code_is_known_as_system(uintptr_t address) {
    return *cg_system_code_page(address) / 2 == address >> CG_CODE_PAGE_BITS;
}

CG_INLINE bool cg_code_is_known_as_framework(uintptr_t address) {
    return *cg_system_code_page(address) == (address >> CG_CODE_PAGE_BITS) * 2 + 1;
}

/* Of a heap block. */
enum cg_site_owner cg_owner_of(cg_site site);

/* The shared library that asked for the memory; NULL if the executable did. */
const char *cg_library_of(cg_site site);
