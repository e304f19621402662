/* Judges a release by another family than the block's: new[] with free, malloc with delete. */
#pragma once

#include "memory/block.h"

/* Reports it and returns true, unless a correct program could look the same. */
bool cg_mismatch_judge(const struct cg_block *block, enum cg_heap_family family, const char *entry,
                       cg_site site);
