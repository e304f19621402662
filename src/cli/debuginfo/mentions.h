/* Whether source code has used a variable by some line. Debug information gives only its scope,
 * while optimisers keep its slot for it only from its first use. */
#pragma once

#include "base/compiler.h"

enum cg_mention {
    CG_SOURCE_MISSING,
    CG_NOT_MENTIONED,
    CG_MENTIONED,
    CG_ADDRESS_TAKEN
};

/* Looks from the declaration to the end of the statement at `line`. An initialiser counts as a use,
 * and sizeof does not. */
enum cg_mention cg_mention_of(const char *name, const char *path, size_t declared_line,
                              size_t line);
