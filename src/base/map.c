#include "base/map.h"

enum {
    UNLOCKED_STEPS = 256
};

typedef struct cg_map_node *_Atomic link;

static link *bucket_of(struct cg_map *map, uintptr_t key) {
    return &map->buckets[cg_hash_bits(key, CG_MAP_BUCKET_BITS)];
}

static link *link_to_locked(struct cg_map *map, uintptr_t key) {
    link *at = bucket_of(map, key);
    while (*at && (*at)->key != key)
        at = &(*at)->next;
    return at;
}

/* May miss while a neighbour is being removed, so a miss is confirmed under the lock. */
static struct cg_map_node *find_unlocked(struct cg_map *map, uintptr_t key) {
    struct cg_map_node *node = *bucket_of(map, key);
    for (int step = 0; node && step < UNLOCKED_STEPS; step++, node = node->next)
        if (node->key == key)
            return node;
    return NULL;
}

void *cg_map_find(struct cg_map *map, uintptr_t key) {
    if (!key || !*bucket_of(map, key))
        return NULL;
    struct cg_map_node *node = find_unlocked(map, key);
    if (node)
        return node;
    cg_lock(&map->lock);
    node = *link_to_locked(map, key);
    cg_unlock(&map->lock);
    return node;
}

void *cg_map_obtain(struct cg_map *map, uintptr_t key, size_t record_bytes,
                    void (*initialise)(void *record, void *argument), void *argument) {
    struct cg_map_node *node = find_unlocked(map, key);
    if (CG_LIKELY(node))
        return node;
    cg_lock(&map->lock);
    link *at = link_to_locked(map, key);
    node = *at;
    if (!node && (node = cg_recycler_take(&map->recycler, record_bytes))) {
        if (initialise)
            initialise(node, argument);
        node->key = key;
        *at = node;
    }
    cg_unlock(&map->lock);
    return node;
}

static void unlink_locked(struct cg_map *map, link *at) {
    struct cg_map_node *node = *at;
    *at = node->next;
    node->key = 0;
    cg_recycler_give(&map->recycler, node);
}

void cg_map_remove(struct cg_map *map, uintptr_t key) {
    cg_lock(&map->lock);
    link *at = link_to_locked(map, key);
    if (*at)
        unlink_locked(map, at);
    cg_unlock(&map->lock);
}
