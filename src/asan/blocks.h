/* The live blocks of ASan's heap, which ASan itself cannot list. Lock-free. */
#pragma once

#include "memory/block.h"

void cg_asan_blocks_add(uintptr_t start, size_t size, cg_site site);
void cg_asan_blocks_remove(uintptr_t start);

/* False if the table has overflowed, so that some blocks are missing. */
bool cg_asan_blocks_each(void (*visit)(const struct cg_block *block, void *argument),
                         void *argument);
