/* The driver keeps pointers where LeakSanitizer cannot see them, so its blocks are excused. */
#pragma once

#include "base/site.h"

void cg_asan_excuse_if_drivers(uintptr_t block, cg_site site);
/* Leaves LeakSanitizer nothing to report. */
void cg_asan_excuse_all(void);
