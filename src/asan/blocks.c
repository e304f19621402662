#include "asan/blocks.h"

#include "os/os.h"
#include <stdatomic.h>

/* Each table is eight times the last, and is made when a block finds no room in the others. */
enum {
    TABLES = 4,
    FIRST_BITS = 14,
    PROBES = 8
};

struct slot {
    _Atomic uintptr_t start;
    _Atomic uint64_t size_and_site;
};

static void *_Atomic tables[TABLES];
static atomic_bool has_overflowed;

static unsigned bits_of(unsigned level) {
    return FIRST_BITS + 3 * level;
}

static size_t slots_in(unsigned level) {
    return ((size_t)1 << bits_of(level)) + PROBES;
}

static struct slot *table_at(unsigned level) {
    return cg_pages_map_once(&tables[level], slots_in(level) * sizeof(struct slot));
}

void cg_asan_blocks_add(uintptr_t start, size_t size, cg_site site) {
    uint64_t value = (uint64_t)size << CG_SITE_BITS | site;
    for (unsigned level = 0; level < TABLES && table_at(level); level++) {
        struct slot *home = table_at(level) + cg_hash_bits(start, bits_of(level));
        for (struct slot *slot = home; slot < home + PROBES; slot++) {
            uintptr_t vacant = 0;
            if (!slot->start && atomic_compare_exchange_strong(&slot->start, &vacant, start)) {
                slot->size_and_site = value;
                return;
            }
        }
    }
    has_overflowed = true;
}

void cg_asan_blocks_remove(uintptr_t start) {
    for (unsigned level = 0; start && level < TABLES && tables[level]; level++) {
        struct slot *home = table_at(level) + cg_hash_bits(start, bits_of(level));
        for (struct slot *slot = home; slot < home + PROBES; slot++) {
            if (slot->start == start) {
                slot->size_and_site = 0;
                slot->start = 0;
                return;
            }
        }
    }
}

bool cg_asan_blocks_each(void (*visit)(const struct cg_block *block, void *argument),
                         void *argument) {
    for (unsigned level = 0; level < TABLES && tables[level]; level++) {
        for (struct slot *slot = tables[level], *end = slot + slots_in(level); slot < end; slot++) {
            uintptr_t start = slot->start;
            uint64_t value = slot->size_and_site;
            if (start && value && start == slot->start)
                visit(&(struct cg_block){.start = start,
                                         .size = value >> CG_SITE_BITS,
                                         .space = CG_SPACE_HEAP,
                                         .allocated = value % (1 << CG_SITE_BITS)},
                      argument);
        }
    }
    return !has_overflowed;
}
