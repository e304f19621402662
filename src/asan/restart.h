#pragma once

/* ASan reads its options before any library can speak, and by default reserves the addresses that
 * the CUDA driver needs. If so, or if its shared runtime is not first in the search order, the
 * program is run again with that put right, before any of its code has run. The library's
 * constructor calls this, to tidy up after that or to say that it could not be done. */
void cg_asan_finish_restart(void);
