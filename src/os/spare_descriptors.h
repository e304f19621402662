/* For work that must open a file or a socket after the program has used up its descriptors. */
#pragma once

#include "base/compiler.h"

/* Runs the job, which returns 0 or an errno value. After EMFILE it runs once more, in a hidden
 * child that shares this memory but has descriptors of its own; so the job must need none that is
 * open, keep none, and not call this function. Signal-safe; leaves errno as it was. */
int cg_with_spare_descriptors(int (*job)(void *argument), void *argument);
