/* A receive's count is only a limit, and the message may be shorter. So what would not fit its
 * buffer is led to memory of cuguard's, and the overrun is proven only if anything lands there. */
#pragma once

#include "model/message.h"

/* Checks its bounds. A part that may spill is cut to its buffer, with a suspicion. */
bool cg_spill_admit(const struct cg_call *call, struct cg_message_part *part);

extern CG_HIDDEN _Atomic size_t cg_spill_count;
void cg_spills_check(void);
