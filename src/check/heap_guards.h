/* Verifies the guards of heap blocks, and judges what the allocator sees. */
#pragma once

#include "check/call.h"

/* Connects to the allocator. */
void cg_heap_guards_start(void);

/* For a live block in a copy. False if it found damage. */
bool cg_heap_guards_check(const struct cg_call *call, const struct cg_block *block);
/* For one whose guards the allocator has just found whole. */
void cg_heap_guards_seen_whole(const struct cg_call *call, uintptr_t start);
void cg_heap_guards_check_some(const struct cg_call *call, size_t blocks);
bool cg_heap_guards_check_all(const struct cg_call *call);
