/* What a kernel's mangled name (Itanium C++ ABI) says of its pointer parameters. */
#pragma once

#include "base/compiler.h"

/* Zero for a parameter that is no pointer, or is not understood. */
struct cg_pointee {
    bool is_known : 1, is_const : 1, is_volatile : 1;
    uint8_t bytes : 5; /* of a builtin type, else 0 */
};

/* `count` is how many parameters the driver says that the kernel has. */
void cg_mangling_read(const char *name, struct cg_pointee *parameters, size_t count);
