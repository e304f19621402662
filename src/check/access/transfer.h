/* Judges a copy or a memset before it runs, and explains one that the driver refused. */
#pragma once

#include "model/call.h"
#include "model/message.h"

/* Locates both sides. False if the copy must not run; it has been reported. */
bool cg_transfer_admit(const struct cg_call *call, struct cg_transfer *transfer);
bool cg_transfer_admit_part(const struct cg_call *call, struct cg_message_part *part);
/* Whether one element leads from one live buffer into another, so that it has no bounds. */
bool cg_transfer_is_scattered(const struct cg_message_part *part);
/* As a copy's side, for other host memory that a call reads or writes. Null is left to the driver.
 */
bool cg_transfer_admit_argument(const struct cg_call *call, const void *start, size_t bytes,
                                bool is_write);

/* The heap address that a suppressed copy of this thread's is about to overrun, or 0. What the copy
 * does to the guards is no second finding: once it has run, cg_transfer_repair mends them. */
extern CG_HIDDEN CG_THREAD_LOCAL uintptr_t cg_forgiven_overrun;
void cg_transfer_repair(void);

/* For a download from the device that the driver made although the call named a host source. */
void cg_transfer_suspect_source(const struct cg_call *call, const struct cg_side *from);
/* Looks for the reason why the driver refused it. False if there is none to be seen. */
bool cg_transfer_explain_refusal(const struct cg_call *call, const struct cg_transfer *transfer);
