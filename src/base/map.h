/* A hash map from a handle to a record that embeds its node. A hit takes no lock. */
#pragma once

#include "base/arena.h"
#include "base/lock.h"

/* The first member of each record. */
struct cg_map_node {
    struct cg_map_node *_Atomic next;
    _Atomic uintptr_t key;
};

struct cg_map_table {
    unsigned bits;
    struct cg_map_node *_Atomic buckets[];
};

/* A zeroed map is empty. Its records have one size, never move, and stay readable for good. */
struct cg_map {
    struct cg_map_table *_Atomic table;
    struct cg_lock lock;
    struct cg_recycler recycler;
    size_t count;
};

CG_INLINE struct cg_map_node *cg_map_first_in_bucket(struct cg_map *map, uintptr_t key) {
    struct cg_map_table *table = map->table;
    return CG_LIKELY(table) ? table->buckets[cg_hash_bits(key, table->bits)] : NULL;
}

void *cg_map_find(struct cg_map *map, uintptr_t key);

/* For hot paths: finds a record that is the first of its bucket, as nearly all are. After NULL, ask
 * cg_map_find or cg_map_obtain. */
CG_INLINE void *cg_map_peek(struct cg_map *map, uintptr_t key) {
    struct cg_map_node *node = cg_map_first_in_bucket(map, key);
    return CG_LIKELY(node && node->key == key) ? node : NULL;
}

/* The key's record; a new one is zeroed and given to `initialise`, under the map's lock, before
 * others can see it. NULL if memory ran out. The key is not 0. */
void *cg_map_obtain(struct cg_map *map, uintptr_t key, size_t record_bytes,
                    void (*initialise)(void *record, void *argument), void *argument);

void cg_map_remove(struct cg_map *map, uintptr_t key);
