/* What loaded modules export, read from their own tables. dlsym would free dlerror's text, call
 * malloc, and wait for the lock that dlopen holds while constructors run. These do none of that,
 * and call nothing that a sanitizer intercepts: they work in a signal handler, after vfork, and
 * before any constructor. */
#pragma once

#include "base/compiler.h"

struct link_map;

/* The default version of a name in that very module, or NULL. dlopen's handles are link maps. */
void *cg_definition_in(const struct link_map *module, const char *name);

/* The same for a variable, which the loader may have moved into the executable. */
void *cg_variable_of(const struct link_map *module, const char *name);

/* Makes every later look-up of the name in that library, by the loader too, find the replacement.
 * Only one thread at a time may call it. */
void cg_redirect_definition(const struct link_map *module, const char *name, void *replacement);

/* Makes the module's own uses of a name that it imports lead to the replacement. */
void cg_redirect_import(const struct link_map *module, const char *name, void *replacement);
/* Rebinds the module's imports that are bound within a range, where `replacement_for` has one. */
void cg_rebind_imports(const struct link_map *module, uintptr_t start, uintptr_t end,
                       void *(*replacement_for)(void *function));
/* Stores a pointer in a table that the loader may have made read-only. */
void cg_replace_pointer(void **slot, void *replacement);

/* The first module behind cuguard that defines the name, or NULL. libc counts as behind, though it
 * comes first if only a library of the program needs cuguard. */
const struct link_map *cg_next_module_with(const char *name);

/* The first module ahead of cuguard that defines the name, or NULL. */
const struct link_map *cg_earlier_module_with(const char *name);
const struct link_map *cg_libc(void);
/* libc, or the libdl or libpthread of an older glibc. */
const struct link_map *cg_glibc_part_with(const char *name);

/* Looks a name up in a module once, however often the expression is evaluated. */
#define CG_DEFINITION_IN(module, name)                                                             \
    __extension__({                                                                                \
        static void *_Atomic cache;                                                                \
        void *definition = atomic_load_explicit(&cache, memory_order_relaxed);                     \
        if (CG_UNLIKELY(!definition))                                                              \
            CG_STORE(cache, definition = cg_definition_in(module, #name));                         \
        (__typeof__(&name))definition;                                                             \
    })

/* The definition that cuguard's own hides, and glibc's. Each has the type that the name has. */
#define CG_NEXT(name) CG_DEFINITION_IN(cg_next_module_with(#name), name)
#define CG_LIBC(name) CG_DEFINITION_IN(cg_glibc_part_with(#name), name)
