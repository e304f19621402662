/* Maps any address to the record of the range that covers it, in constant time and with no lock.
 * The caller serialises changes. Ranges have any size and alignment, below 2^48. */
#pragma once

#include "base/compiler.h"
#include <stdatomic.h>

/* A zeroed index is empty. */
struct cg_range_index {
    _Atomic uintptr_t *_Atomic top;
};

/* Replaces whatever covered the range; a NULL record clears it. False if memory ran out or the
 * range is too high, which may leave part of it set. Records are aligned to 2 at least. */
bool cg_range_index_set(struct cg_range_index *index, uintptr_t start, size_t bytes, void *record);

void *cg_range_index_find(const struct cg_range_index *index, uintptr_t address);

/* The record with the lowest address in the range, or NULL. */
void *cg_range_index_first(const struct cg_range_index *index, uintptr_t start, size_t bytes);
