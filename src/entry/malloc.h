/* The malloc family and C++'s new and delete, as the program calls them. */
#pragma once

#include "base/site.h"

/* NULL if the guarded allocator serves the program's malloc; else the file name of the module that
 * does. Not for use inside malloc. */
const char *cg_malloc_other_owner(void);

/* Asked before a pointer that the guarded allocator does not own is passed to the next free or
 * realloc. Returning false drops the call. */
void cg_malloc_vet_foreign_frees(bool (*may_free)(uintptr_t address,
                                                  const struct cg_caller *caller));

/* Told when an allocation fails for lack of memory. */
void cg_malloc_on_exhaustion(void (*exhausted)(size_t bytes, cg_site site));
