/* Other software in the process that changes what cuguard can, or should, check. */
#pragma once

#include "unwind/site.h"

/* At start-up: notes whether compute-sanitizer is attached. */
void cg_tools_detect(void);

/* Notes a well-known memory pool in the stack of a CUDA allocation. */
void cg_tools_notice_pool(cg_site allocation);
