/* A Fortran array as it was when a finding was written: contiguous, its first index the fastest. */
#pragma once

#include "base/compiler.h"

enum {
    CG_MAX_RANK = 15
};

struct cg_array {
    const char *name, *element_type;
    const char *function; /* that declares it, or NULL */
    uintptr_t start;
    size_t size, element_bytes;
    size_t rank;
    struct cg_dimension {
        int64_t lower, upper;
    } dimensions[CG_MAX_RANK];
};
