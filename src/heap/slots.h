/* Looks at a chunk's slots without a lock, while other threads use them, and decides which block
 * is to blame for damage. Signal-safe. */
#pragma once

#include "heap/chunk.h"
#include "heap/heap.h"

/* These two are false for a slot that never held a block. */
bool cg_slots_block(struct cg_chunk *chunk, size_t index, struct cg_block *block);
bool cg_slots_find(struct cg_chunk *chunk, uintptr_t address, struct cg_block *block);

/* As cg_heap_sound_block_around, for a start in this chunk. */
uintptr_t cg_slots_sound_block_around(struct cg_chunk *chunk, uintptr_t start, size_t bytes);

/* The guards on both sides of a live block, which must be readable. */
bool cg_slots_guards_are_whole(const struct cg_class *class, uintptr_t start, size_t size);

/* Verifies the guards on both sides of a slot and, if no block lives there, its contents. Repairs
 * the whole run of damage that it finds a part of. */
bool cg_slots_check(struct cg_chunk *chunk, size_t index, struct cg_heap_damage *found);
/* The same, telling the observer. The slot's memory may have passed to another chunk by now, so it
 * is named by its address and never by its record. */
void cg_slots_verify(uintptr_t start, cg_site site) CG_COLD;
