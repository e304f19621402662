/* What loaded modules export, read from their own tables. dlsym would free dlerror's text, call
 * malloc, and wait for the lock that dlopen holds while constructors run. These do none of that,
 * and call nothing that a sanitizer intercepts: they work in a signal handler, after vfork, and
 * before any constructor. */
#pragma once

#include "base/compiler.h"

struct link_map;

/* The default version of a name in that very module, or NULL. dlopen's handles are link maps. */
void *cg_definition_in(const struct link_map *module, const char *name);

/* Makes every later look-up of the name in that library, by the loader too, find the replacement.
 * Only one thread at a time may call it. */
void cg_redirect_definition(const struct link_map *module, const char *name, void *replacement);

/* The first module behind cuguard that defines the name, or NULL. libc counts as behind, though it
 * comes first if only a library of the program needs cuguard. */
const struct link_map *cg_next_module_with(const char *name);

/* The definition that cuguard's own hides, remembered in `cache`. */
void *cg_next_definition(void *_Atomic *cache, const char *name);
