#include "model/explained.h"

enum {
    TABLE_BITS = 8
};

CG_THREAD_LOCAL _Atomic unsigned cg_stores_trapped;

static _Atomic uintptr_t keys[1 << TABLE_BITS];

static uintptr_t key_of(const struct cg_block *block) {
    return block->start ^ (uintptr_t)block->allocated << (64 - CG_SITE_BITS);
}

void cg_damage_explain(const struct cg_block *block) {
    keys[cg_hash_bits(key_of(block), TABLE_BITS)] = key_of(block);
}

bool cg_damage_was_explained(const struct cg_block *block) {
    uintptr_t key = key_of(block);
    return atomic_compare_exchange_strong(&keys[cg_hash_bits(key, TABLE_BITS)], &key, 0);
}
