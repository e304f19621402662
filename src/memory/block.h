/* A buffer with known bounds, wherever it lives: the fact that checks pass to reports. */
#pragma once

#include "unwind/site.h"

enum cg_space {
    CG_SPACE_UNKNOWN,
    CG_SPACE_HEAP,
    CG_SPACE_STACK,
    CG_SPACE_GLOBAL,
    CG_SPACE_PINNED,
    CG_SPACE_MANAGED,
    CG_SPACE_DEVICE,
    CG_SPACE_MAPPING, /* host pages that are none of the above */
    CG_SPACE_HANDLE,  /* a stream, event or graph, to the leak check: it has no bytes */
    CG_SPACE_COUNT
};

struct cg_block {
    uintptr_t start;
    size_t size;
    enum cg_space space;
    bool is_freed;
    uint32_t front_guard_bytes, back_guard_bytes;
    cg_site allocated, freed;
    const char *name;             /* of a variable or a named buffer, else NULL */
    const char *type;             /* of a variable, else NULL */
    const char *function;         /* that owns a local, else NULL */
    const struct cg_array *array; /* in Fortran's terms; set only while a finding is written */
};

static inline uintptr_t cg_block_end(const struct cg_block *block) {
    return block->start + block->size;
}

static inline bool cg_block_holds(const struct cg_block *block, uintptr_t address) {
    return address - block->start < block->size;
}

enum {
    CG_DAMAGE_SAMPLE_BYTES = 32
};

/* Bytes of a guard, or of a freed block, that no longer hold the pattern. */
struct cg_damage {
    uintptr_t first, last; /* the lowest and the highest changed byte */
    /* What they hold now, from `first` on. Empty for a freed block: logs keep no buffer's contents.
     */
    uint8_t sample[CG_DAMAGE_SAMPLE_BYTES];
    uint8_t sample_bytes;
    /* Where a guard is too short to tell two blocks apart, the site that allocated the other. */
    cg_site neighbour;
};
