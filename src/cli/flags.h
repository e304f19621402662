/* Reads the flags that come before the program, compute-sanitizer's among them. */
#pragma once

#include "base/compiler.h"

struct cg_flags {
    bool wants_help;
    bool wants_version;
    bool simulate;
    bool pinpoint;
    const char *ctest_log; /* the log's path, if CTest chose it */
    char **command;        /* the program and its arguments; may be empty */
};

/* Adds the library's options to CUGUARD_OPTIONS. A bad flag ends the process with a usage error. */
struct cg_flags cg_flags_read(char **arguments);

/* Puts that variable in cg_options. Returns why no program would start with it, or NULL. */
const char *cg_flags_load_options(void);
