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
/* A registration cache, which overwrites the start of mmap and its kin with a jump to itself. */
bool cg_code_watches_mappings(uintptr_t address);
/* Whether the driver made this call, perhaps through ASan's interceptor. */
bool cg_caller_is_driver(const struct cg_caller *caller);

/* Whether the code is not the user's to change: an interpreter, a framework, an installed library,
 * or in no module. */
bool cg_code_is_system(uintptr_t address);
/* Whether such code asked for the block, perhaps through libc or a language's runtime. */
bool cg_site_is_systems(cg_site site);
/* Whether MPI, or a transport beneath it, made the call. */
bool cg_site_is_mpis(cg_site site);
/* Whether the user's own code made a CUDA call, perhaps through the runtime. */
bool cg_call_site_is_users(cg_site site);

enum {
    CG_CODE_PAGE_BITS = 12
};
/* The numbers of pages for which that was lately true. */
extern CG_HIDDEN _Atomic uintptr_t cg_system_code_pages[1 << 12];

CG_INLINE _Atomic uintptr_t *cg_system_code_page(uintptr_t address) {
    return &cg_system_code_pages[(address >> CG_CODE_PAGE_BITS) % CG_COUNT(cg_system_code_pages)];
}

CG_INLINE bool cg_code_is_known_as_system(uintptr_t address) {
    return *cg_system_code_page(address) == address >> CG_CODE_PAGE_BITS;
}

/* Each 64 KiB of Python, PyTorch, MPI and NVIDIA's libraries, once anything has been asked about
 * the module. Their calls come from all over, so this is dense: a cache line covers 2 MiB. */
extern CG_HIDDEN _Atomic uint16_t cg_framework_tags[1 << 16];

CG_INLINE _Atomic uint16_t *cg_framework_tag_at(uintptr_t address) {
    return &cg_framework_tags[(uint16_t)(address >> 16)];
}

CG_INLINE uint16_t cg_framework_tag_for(uintptr_t address) {
    return (uint16_t)(address >> 32) + 1;
}

CG_INLINE bool cg_code_is_known_as_framework(uintptr_t address) {
    return *cg_framework_tag_at(address) == cg_framework_tag_for(address);
}

/* Of a heap block. */
enum cg_site_owner cg_owner_of(cg_site site);

/* The shared library that asked for the memory; NULL if the executable did. */
const char *cg_library_of(cg_site site);
