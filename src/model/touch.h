/* The load or store behind a trap's signal. All of it is signal-safe. */
#pragma once

#include "model/call.h"

struct cg_touch {
    struct cg_access access; /* what is not known of it is 0 */
    cg_site site;
    bool is_scalar;      /* of one element, as a plain loop makes it */
    bool may_fault_idly; /* a masked store, whose fault does not show that it writes there */
};

/* Not cuguard's own, nor one within a call of the driver. */
bool cg_touch_is_programs(const struct cg_crash *trap);
bool cg_is_libc_code(uintptr_t pc);

/* The rest need more stack than a handler may have, so call them from a `judge`. */
void cg_touch_judge(void (*judge)(const void *argument), const void *argument);

/* For a page's trap, which stops the instruction. */
struct cg_touch cg_touch_at(const struct cg_crash *trap);
/* For a watchpoint on those bytes, which lets it finish. */
struct cg_touch cg_touch_before(const struct cg_crash *trap, uintptr_t watched, size_t bytes);

/* Whether the code, or what called it if it is libc's, has a source line. Code with none is
 * probably not the user's. */
bool cg_touch_has_line(const struct cg_touch *touch);
