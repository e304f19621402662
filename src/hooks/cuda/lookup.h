/* Hands out hooks where the program asks for the driver's entries, by name or through its resolver.
 */
#pragma once

#include "base/compiler.h"

/* Whether cuguard exports this name. Calls nothing, for any name that is not the driver's. */
bool cg_lookup_is_hooked(const char *name);

/* The hook to use in place of what dlsym found for such a name; `found` itself unless it is the
 * driver's own entry. NULL if it is a hook with no real entry behind it. */
void *cg_lookup_substitute(const char *name, void *found);

bool cg_lookup_driver_is_loaded(void);
/* Whether the program ever reached the driver through cuguard. */
bool cg_lookup_has_intercepted(void);
