/* A hash map from a handle to a record that embeds its node. A hit takes no lock. */
#pragma once

#include "base/arena.h"
#include "base/lock.h"

enum {
    CG_MAP_BUCKET_BITS = 13
};

/* The first member of each record. */
struct cg_map_node {
    struct cg_map_node *_Atomic next;
    _Atomic uintptr_t key;
};

/* A zeroed map is empty. Its records have one size, and their memory stays readable for good. */
struct cg_map {
    struct cg_lock lock;
    struct cg_recycler recycler;
    struct cg_map_node *_Atomic buckets[1 << CG_MAP_BUCKET_BITS];
};

void *cg_map_find(struct cg_map *map, uintptr_t key);

/* For hot paths: finds a record that is the first of its bucket, as nearly all are. After NULL, ask
 * cg_map_find or cg_map_obtain. */
CG_INLINE void *cg_map_peek(struct cg_map *map, uintptr_t key) {
    struct cg_map_node *node = map->buckets[cg_hash_bits(key, CG_MAP_BUCKET_BITS)];
    return CG_LIKELY(node && node->key == key) ? node : NULL;
}

/* The key's record; a new one is zeroed and given to `initialise`, under the map's lock, before
 * others can see it. NULL if memory ran out. The key is not 0. */
void *cg_map_obtain(struct cg_map *map, uintptr_t key, size_t record_bytes,
                    void (*initialise)(void *record, void *argument), void *argument);

void cg_map_remove(struct cg_map *map, uintptr_t key);
