#include "base/intern.h"

#include "base/map.h"
#include <string.h>

struct interned {
    struct cg_map_node node;
    const char *text;
};

static struct cg_map strings;

uint64_t cg_hash_text(uint64_t hash, const char *text) {
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3ULL;
    return hash;
}

static void copy_text(void *record, void *text) {
    ((struct interned *)record)->text = cg_arena_copy_text(text, strlen(text));
}

const char *cg_intern(const char *text) {
    for (uint64_t key = cg_hash_text(1, text) | 1; text; key += 2) {
        const struct interned *known =
            cg_map_obtain(&strings, key, sizeof *known, copy_text, (void *)text);
        if (!known || !known->text)
            break;
        if (strcmp(known->text, text) == 0)
            return known->text;
    }
    return NULL;
}
