/* The driver keeps pointers where LeakSanitizer cannot see them, so its blocks are excused. */
#pragma once

#include "unwind/site.h"

void cg_asan_excuse_if_drivers(uintptr_t block, cg_site site);
/* Does nothing without LeakSanitizer. */
void cg_asan_excuse(uintptr_t block);
