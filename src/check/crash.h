/* Explains a signal that is about to end the process. */
#pragma once

#include "check/call.h"

struct cg_crash {
    int signal;
    const void *context; /* the handler's third argument */
    bool is_fault;       /* raised by the processor, not sent */
    bool has_address;    /* in `access` */
    bool is_in_driver;   /* inside an intercepted call */
    struct cg_access access;
};

/* Reports each piece of evidence of corruption as a finding; false if there is none. Signal-safe.
 */
bool cg_crash_find_cause(const struct cg_crash *crash);
/* For a crash without such evidence. */
void cg_crash_write_note(const struct cg_crash *crash);
