/* Blocks that a reported access has damaged, so that their guards do not tell of it again. */
#pragma once

#include "memory/block.h"

void cg_damage_explain(const struct cg_block *block);
/* True once for each such call. */
bool cg_damage_was_explained(const struct cg_block *block);

/* How many of the calling thread's stores a trap has reported. */
extern CG_HIDDEN CG_THREAD_LOCAL _Atomic unsigned cg_stores_trapped;
