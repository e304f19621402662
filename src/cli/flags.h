/* Reads the flags that come before the program. */
#pragma once

#include "base/compiler.h"

struct cg_flags {
    bool wants_help;
    bool wants_version;
    bool simulate;
    const char *ctest_log; /* the log's path, if CTest chose it */
    char *options;  /* the library's, as CUGUARD_OPTIONS spells them; NULL if there are none */
    char **command; /* the program and its arguments; may be empty */
};

/* A bad flag ends the process with a usage error. */
struct cg_flags cg_flags_read(char **arguments);
