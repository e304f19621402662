/* Tells whether a buffer has changed, without keeping its contents. */
#pragma once

#include "base/compiler.h"

/* Up to this size the quick sum covers every byte. */
enum {
    CG_QUICK_SUM_BYTES = 16 * 1024
};

uint64_t cg_checksum(uintptr_t start, size_t bytes);
/* Of evenly spread stripes, the first and the last included, at a cost that does not grow. */
uint64_t cg_checksum_quick(uintptr_t start, size_t bytes);
