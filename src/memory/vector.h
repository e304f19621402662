/* The loops that gain from wide vector instructions. vector.c is built once for any processor
 * and once for those that have them, and the choice is made at run time. */
#pragma once

#include "base/compiler.h"

enum {
    CG_VECTOR_LEAST_BYTES = 64,
    CG_VECTOR_RUN_BYTES = 256
};

struct cg_vector_loops {
    /* Whether the range repeats one word; `last` is that word as it falls at the range's end. */
    bool (*repeats)(uintptr_t start, size_t bytes, uint64_t first, uint64_t last);
    /* The same for two runs of CG_VECTOR_RUN_BYTES, each with its word. */
    bool (*both_repeat)(uintptr_t one, uint64_t one_word, uintptr_t other, uint64_t other_word);
    void (*fill)(uintptr_t start, size_t bytes, uint64_t first, uint64_t last);
    uint64_t (*checksum)(uintptr_t start, size_t bytes);
};

extern CG_HIDDEN const struct cg_vector_loops cg_plain_loops, cg_wide_loops;

/* Set by cg_guard_init. */
extern CG_HIDDEN const struct cg_vector_loops *cg_vector_loops;
