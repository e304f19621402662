/* Whether source code has used a variable by some line. Debug information gives only its scope,
 * while compilers keep its slot for it only from its first use on the path taken. */
#pragma once

#include "base/compiler.h"
#include <sys/stat.h>

enum cg_use {
    CG_SOURCE_MISSING,
    CG_SOURCE_CHANGED,
    CG_NOT_USED,
    CG_USED_ON_SOME_PATH, /* which may not lead here */
    CG_USED_BEFORE,       /* in a way that an optimiser may drop or delay */
    CG_PASSED_BEFORE,     /* to a function */
    CG_USED_HERE,         /* by name, or through a pointer that was set to it */
};

struct cg_mentions {
    enum cg_use use;
    bool takes_address;
    bool follows_branch;
};

/* Looks from the declaration to the end of the statement at `line`. An initialiser counts as a use,
 * and sizeof does not. `built` is the status of the module's file. */
struct cg_mentions cg_mentions_of(const char *name, const char *path, const struct stat *built,
                                  size_t declared_line, size_t line);
