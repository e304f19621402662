#include "base/arena.h"

#include "os/os.h"
#include <string.h>

enum {
    SLAB_BYTES = 2 * 1024 * 1024, /* a huge page, on most machines */
    LARGEST_PIECE = 32 * 1024
};

/* A slab is not written until it is in use: ThreadSanitizer cannot see a spare one be unmapped. */
struct slab {
    _Atomic size_t used;
};

static struct slab *_Atomic current;

static struct slab *map_huge_slab(void) {
    char *room = cg_pages_map(2 * (size_t)SLAB_BYTES);
    if (!room)
        return NULL;
    char *slab = (char *)cg_align_up((uintptr_t)room, SLAB_BYTES);
    if (slab > room)
        cg_pages_unmap(room, slab - room);
    cg_pages_unmap(slab + SLAB_BYTES, room + SLAB_BYTES - slab);
    cg_pages_prefer_huge(slab, SLAB_BYTES, true);
    return (struct slab *)slab;
}

void *cg_arena_alloc(size_t bytes) {
    if (bytes > LARGEST_PIECE)
        return cg_pages_map(bytes);
    size_t alignment = bytes % CG_CACHE_LINE ? 16 : CG_CACHE_LINE;
    for (;;) {
        struct slab *slab = atomic_load(&current);
        size_t used = slab ? atomic_load(&slab->used) : SLAB_BYTES;
        size_t start = cg_align_up(cg_max(used, sizeof *slab), alignment);
        if (slab && start + bytes <= SLAB_BYTES) {
            if (atomic_compare_exchange_weak(&slab->used, &used, start + bytes))
                return (char *)slab + start;
            continue;
        }
        struct slab *fresh = slab ? map_huge_slab() : cg_pages_map(SLAB_BYTES);
        if (!fresh)
            return NULL;
        if (!atomic_compare_exchange_strong(&current, &slab, fresh))
            cg_pages_unmap(fresh, SLAB_BYTES);
    }
}

char *cg_arena_copy_text(const char *text, size_t length) {
    char *copy = cg_arena_alloc(length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void *cg_recycler_take(struct cg_recycler *recycler, size_t bytes) {
    void *record = recycler->unused;
    if (!record)
        return cg_arena_alloc(bytes);
    recycler->unused = *(void **)record;
    return memset(record, 0, bytes);
}

void cg_recycler_give(struct cg_recycler *recycler, void *record) {
    *(void **)record = recycler->unused;
    recycler->unused = record;
}
