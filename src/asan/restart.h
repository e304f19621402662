#pragma once

/* ASan reads its options before any library can speak, and by default reserves the addresses that
 * the CUDA driver needs. If so, or if its shared runtime is not first in the search order, this
 * runs the program again with that put right. Call it before main; it returns when there is
 * nothing to do, and says why if it could not restart. */
void cg_asan_restart_if_needed(char **arguments);
