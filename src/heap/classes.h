/* Size classes. A slot is `stride` bytes:
 *
 *     | block | back guard | unwatched slack, if any | front guard of the next slot |
 *
 * The last part holds the pattern for as long as the chunk lives. */
#pragma once

#include "base/compiler.h"

enum {
    CG_MIN_ALIGNMENT = 16,
    /* Small classes are 16 bytes apart. Two tiny blocks are at least a word apart, and two other
     * small ones at least 64 bytes. */
    CG_MIN_STRIDE = 32,
    CG_TINY_MAX_STRIDE = 256,
    CG_TINY_FRONT_GUARD = 8,
    CG_TINY_MAX_SIZE = CG_TINY_MAX_STRIDE - CG_TINY_FRONT_GUARD,
    CG_SMALL_GAP = 64,
    CG_SMALL_MAX_SIZE = 1024,
    CG_SMALL_CLASSES = (CG_SMALL_MAX_SIZE + CG_SMALL_GAP - CG_MIN_STRIDE) / 16 + 1,
    /* Then eight to each doubling, up to 128 KiB. */
    CG_PLAIN_CLASSES = CG_SMALL_CLASSES + 7 * 8,
    /* Paged classes give a block whole pages of its own, which the program may protect. Where the
     * kernel's pages are larger, they only align it: a block on such a page is a large one. */
    CG_CLASS_PAGE_BYTES = 4096,
    CG_PAGED_CLASSES = 30,
    CG_CLASSES = CG_PLAIN_CLASSES + CG_PAGED_CLASSES,
    CG_NO_CLASS = CG_CLASSES,
    CG_BRIEF_FILL_BYTES = 64, /* see CG_RECORD_BRIEF */

    CG_MAX_WATCHED_BYTES = 1024 /* of any one guard, or of a freed block */
};

struct cg_class {
    uint32_t stride;
    uint32_t capacity; /* the largest block */
    uint32_t front_guard_bytes;
    uint32_t back_guard_bytes; /* at most */
    uint32_t filled_bytes; /* the start of a slot holds the pattern while no block lives there */
    uint32_t lead_bytes;   /* before a chunk's first slot */
    uint32_t chunk_bytes;
    bool is_paged;
};

extern CG_HIDDEN struct cg_class cg_classes[CG_CLASSES];

void cg_classes_init(void);

CG_INLINE unsigned cg_small_class_for(size_t size) {
    size_t gap = size <= CG_TINY_MAX_SIZE ? CG_TINY_FRONT_GUARD : CG_SMALL_GAP;
    return (unsigned)((cg_max(size + gap, CG_MIN_STRIDE) - 17) / 16);
}

CG_INLINE size_t cg_small_stride(unsigned class_index) {
    return CG_MIN_STRIDE + (size_t)class_index * 16;
}

/* CG_NO_CLASS if the block needs a span of its own. */
unsigned cg_class_for(size_t size, size_t alignment);

/* How much of the slot after a block of this size is its own back guard. */
static inline size_t cg_class_back_guard(const struct cg_class *class, size_t size) {
    return cg_min(class->stride - class->front_guard_bytes - size, class->back_guard_bytes);
}
