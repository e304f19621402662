/* The pattern that guards hold. It is random for each process, and a byte's value depends only on
 * its address modulo 8, so guards of any length and alignment can be written and read by words. */
#pragma once

#include "base/options.h"
#include "memory/block.h"

extern CG_HIDDEN uint64_t cg_guard_word;

/* Guards may be poisoned, so they are reached through these, never by memset or memcmp. */
typedef uint64_t __attribute__((aligned(1), may_alias)) cg_loose_word;
typedef uint64_t __attribute__((vector_size(16), aligned(1), may_alias)) cg_word_pair;

CG_INLINE cg_loose_word *cg_word_at(uintptr_t address) {
    return (cg_loose_word *)address;
}

CG_INLINE cg_word_pair *cg_pair_at(uintptr_t address) {
    return (cg_word_pair *)address;
}

/* Chooses the pattern, once, before the first guard is written. No byte of it is ASCII, 0xff or a
 * common fill value, so what programs usually write always shows. */
void cg_guard_init(void);

void cg_guard_fill(uintptr_t start, size_t bytes);
bool cg_guard_is_whole(uintptr_t start, size_t bytes);
/* Both of a block's. */
bool cg_guards_are_whole(const struct cg_block *block);

/* False if the range is whole. Reads the range's bytes from `contents`: the range itself, or a
 * copy at an address equal to it modulo 8. */
bool cg_guard_find_damage(uintptr_t start, size_t bytes, const void *contents,
                          struct cg_damage *damage);
/* The same, of the range itself, which it then mends. */
bool cg_guard_take_damage(uintptr_t start, size_t bytes, struct cg_damage *damage);

/* Bytes of this value read as NaN in half, float and double, at any alignment. */
enum {
    CG_NAN_BYTE = 0xff
};

CG_INLINE bool cg_fills_with_nan(void) {
    return CG_UNLIKELY(cg_options.fill == CG_FILL_NAN);
}

void cg_nan_fill(uintptr_t start, size_t bytes);

/* With strict=1 the start of a fresh block gets this byte, which is also ASan's. */
enum {
    CG_FRESH_BYTE = 0xbe,
    CG_FRESH_FILLED_BYTES = 1 << 20
};

/* For a block whose bytes from `kept` up to `size` are new to the program. */
CG_INLINE void cg_fresh_fill(void *block, size_t kept, size_t size) {
    size_t end = cg_min(size, CG_FRESH_FILLED_BYTES);
    if (CG_UNLIKELY(cg_options.strict) && !cg_fills_with_nan() && block && end > kept)
        __builtin_memset((char *)block + kept, CG_FRESH_BYTE, end - kept);
}

/* A freed block holds the pattern, or NaN with fill=nan. Both then count as undamaged, since the
 * block may have been freed before the options were read. */
void cg_freed_fill(uintptr_t start, size_t bytes);
bool cg_freed_find_damage(uintptr_t start, size_t bytes, struct cg_damage *damage);
/* The same, with `contents` as for cg_guard_find_damage. */
bool cg_freed_find_damage_in(uintptr_t start, size_t bytes, const void *contents,
                             struct cg_damage *damage);

/* A look that cannot fault, whatever other threads do to the pages. False if they cannot be read;
 * true if a sandbox forbids looking in this way. */
bool cg_guard_seems_broken(uintptr_t start, size_t bytes);
