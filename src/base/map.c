#include "base/map.h"

enum {
    FIRST_TABLE_BITS = 13,
    UNLOCKED_STEPS = 256
};

typedef struct cg_map_node *_Atomic link;

static link *link_to_locked(struct cg_map_table *table, uintptr_t key) {
    link *at = &table->buckets[cg_hash_bits(key, table->bits)];
    while (*at && (*at)->key != key)
        at = &(*at)->next;
    return at;
}

/* May miss while a neighbour is removed or the map grows, so a miss is confirmed under the lock. */
static struct cg_map_node *find_unlocked(struct cg_map_node *node, uintptr_t key) {
    for (int step = 0; node && step < UNLOCKED_STEPS; step++, node = node->next)
        if (node->key == key)
            return node;
    return NULL;
}

void *cg_map_find(struct cg_map *map, uintptr_t key) {
    struct cg_map_node *first = key ? cg_map_first_in_bucket(map, key) : NULL;
    struct cg_map_node *node = find_unlocked(first, key);
    if (node || !first)
        return node;
    cg_lock(&map->lock);
    node = *link_to_locked(map->table, key);
    cg_unlock(&map->lock);
    return node;
}

/* The old table stays as it is, for readers that still use it. Without memory, chains lengthen. */
static void grow_locked(struct cg_map *map) {
    const struct cg_map_table *old = map->table;
    unsigned bits = old ? old->bits + 1 : FIRST_TABLE_BITS;
    struct cg_map_table *table = cg_arena_alloc(sizeof *table + (sizeof(link) << bits));
    if (!table)
        return;
    table->bits = bits;
    for (size_t i = 0; old && i < (size_t)1 << old->bits; i++) {
        for (struct cg_map_node *node = old->buckets[i], *next; node; node = next) {
            next = atomic_exchange(&node->next, NULL);
            *link_to_locked(table, node->key) = node;
        }
    }
    map->table = table;
}

void *cg_map_obtain(struct cg_map *map, uintptr_t key, size_t record_bytes,
                    void (*initialise)(void *record, void *argument), void *argument) {
    struct cg_map_node *node = find_unlocked(cg_map_first_in_bucket(map, key), key);
    if (CG_LIKELY(node))
        return node;
    cg_lock(&map->lock);
    if (!map->table || map->count == (size_t)1 << map->table->bits)
        grow_locked(map);
    link *at = map->table ? link_to_locked(map->table, key) : NULL;
    if (at && !(node = *at) && (node = cg_recycler_take(&map->recycler, record_bytes))) {
        if (initialise)
            initialise(node, argument);
        node->key = key;
        *at = node;
        map->count++;
    }
    cg_unlock(&map->lock);
    return node;
}

void cg_map_remove(struct cg_map *map, uintptr_t key) {
    cg_lock(&map->lock);
    link *at = map->table ? link_to_locked(map->table, key) : NULL;
    struct cg_map_node *node = at ? *at : NULL;
    if (node) {
        *at = node->next;
        node->key = 0;
        cg_recycler_give(&map->recycler, node);
        map->count--;
    }
    cg_unlock(&map->lock);
}
