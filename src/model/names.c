#include "model/names.h"

#include "base/intern.h"
#include "base/map.h"

/* Kept after the block is freed, for a report of its later use. */
struct name {
    struct cg_map_node node;
    size_t size;
    cg_site allocated, shown;
    const char *text;
};

static struct cg_map names;

void cg_name_block(const struct cg_block *block, const char *name, cg_site site) {
    struct name *record = cg_map_obtain(&names, block->start, sizeof *record, NULL, NULL);
    if (!record)
        return;
    record->size = block->size;
    record->allocated = block->allocated;
    record->shown = site ? site : block->allocated;
    record->text = cg_intern(name);
}

void cg_name_apply(struct cg_block *block) {
    const struct name *record = cg_map_find(&names, block->start);
    if (!record || block->name || record->size != block->size ||
        record->allocated != block->allocated)
        return;
    block->name = record->text;
    block->allocated = record->shown;
}
