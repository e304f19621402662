/* A tree that branches on the bits of a hash: it only grows, so readers need no lock, and no size
 * has to be chosen. */
#include "symbols/answer_cache.h"

#include "base/arena.h"

enum {
    ROOT_BITS = 12,
    HASH_BITS = 64
};

struct node {
    struct node *_Atomic children[2];
    uint64_t topic, key;
    void *_Atomic value;
};

static struct node *_Atomic roots[1 << ROOT_BITS];

/* If the key has no node, `fresh` becomes it; that may be NULL. */
CG_INLINE struct node *find(uint64_t topic, uint64_t key, struct node *fresh) {
    uint64_t hash = cg_hash_bits(cg_hash_bits(topic, HASH_BITS) + key, HASH_BITS);
    struct node *_Atomic *link = &roots[hash >> (HASH_BITS - ROOT_BITS)];
    for (hash <<= ROOT_BITS;; hash <<= 1) {
        struct node *node = *link;
        if (!node && (!fresh || atomic_compare_exchange_strong(link, &node, fresh)))
            return fresh;
        if (node->topic == topic && node->key == key)
            return node;
        link = &node->children[hash >> (HASH_BITS - 1)];
    }
}

void *cg_answer_get(uint64_t topic, uint64_t key) {
    const struct node *node = find(topic, key, NULL);
    return node ? node->value : NULL;
}

void *cg_answer_put(uint64_t topic, uint64_t key, void *value) {
    struct node *node = find(topic, key, NULL);
    if (!node && value && (node = cg_arena_alloc(sizeof *node))) {
        *node = (struct node){.topic = topic, .key = key};
        node = find(topic, key, node);
    }
    if (node && value)
        node->value = value;
    return value;
}

uint64_t cg_answer_key(uint64_t key, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        key = cg_hash_bits((key ^ key >> HASH_BITS / 2) + ((const uint8_t *)bytes)[i], HASH_BITS);
    return key;
}
