/* A call of one of libc's functions that read or write the program's buffers. */
#pragma once

#include "report/finding.h"

struct cg_libc_call {
    const char *entry;
    struct cg_caller caller;
    bool is_stopped;         /* by a finding, after which it gets no other */
    unsigned stores_trapped; /* cg_stores_trapped, as the call began */
};

/* A read up to a terminator. */
struct cg_scan {
    const void *start;
    size_t limit; /* in elements */
    size_t unit;  /* 1, or the size of a wide character */
    int sought;   /* 0 for wide characters */
};

/* What a call with a limit has written. */
struct cg_fill {
    const void *to;
    size_t limit, bytes;
    bool has_faulted; /* with EFAULT */
    int descriptor;   /* from which it read, or -1 */
    int64_t offset;   /* in that file, at which it began; -1 for the descriptor's own */
};
