/* The variables with a fixed address in a module's debug information. */
#pragma once

#include "cli/debuginfo/object.h"

struct cg_static {
    uint64_t start, size;
    Dwarf_Die variable;
    Dwarf_Die function; /* that declares it, if has_function */
    bool has_function;
};

/* Indexes the module at the first call. Of a huge one, only what can be read in time. */
size_t cg_statics_of(const struct cg_object *object, const struct cg_static **statics,
                     bool *is_cut_short);
