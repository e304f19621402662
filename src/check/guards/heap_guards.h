/* Verifies the guards of heap blocks. */
#pragma once

#include "model/call.h"

/* By the allocator, in a call of free. */
void cg_heap_guards_found_damaged(const struct cg_block *block, const struct cg_damage *damage,
                                  cg_site site);
void cg_heap_guards_forget(uintptr_t start);

/* For a live block in a copy. False if it found damage. */
bool cg_heap_guards_check(const struct cg_call *call, const struct cg_block *block);
/* For one whose guards the allocator has just found whole. */
void cg_heap_guards_seen_whole(const struct cg_call *call, uintptr_t start);
void cg_heap_guards_check_some(const struct cg_call *call, size_t blocks);
void cg_heap_guards_check_slice(const struct cg_call *call, size_t effort);
bool cg_heap_guards_check_all(const struct cg_call *call);
