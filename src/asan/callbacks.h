/* ASan has one slot for a report callback and one for a death callback, and the program's calls
 * that set them cannot be intercepted. So cuguard sets both first and learns where they are kept.
 * Whatever it later finds there is the program's, and is called after its own. */
#pragma once

#include "asan/asan.h"

/* Needs neither ASan nor libc to have started. */
void cg_asan_callbacks_take(void);
/* Takes back a slot that the program has set. Two loads otherwise. */
void cg_asan_callbacks_keep(void);

void cg_asan_excuse_if_drivers(uintptr_t block, cg_site site);
