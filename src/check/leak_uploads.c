#include "check/leak_uploads.h"

#include "base/map.h"
#include "memory/cuda_block.h"

enum {
    LARGEST_UPLOAD = 256,
    LARGEST_PINNED_UPLOAD = 32, /* these are the copies that must stay cheap */
    PLACES_IN_A_TABLE = 8       /* a leak overwrites the same few places */
};

struct filing {
    struct cg_map_node node;
    _Atomic uintptr_t lowest, highest;
    _Atomic unsigned places;
};

static struct cg_map filings;

static uintptr_t key_of(cg_site site) {
    return (uintptr_t)site + 1;
}

static void note_place(cg_site site, uintptr_t place) {
    struct filing *filing = cg_map_obtain(&filings, key_of(site), sizeof *filing, NULL, NULL);
    if (!filing || (place >= filing->lowest && place <= filing->highest))
        return;
    filing->lowest = filing->places++ ? cg_min(filing->lowest, place) : place;
    filing->highest = cg_max(filing->highest, place);
}

void cg_leak_uploads_note(const struct cg_transfer *transfer) {
    const struct cg_side *from = &transfer->from;
    if (from->extent.width > (from->record ? LARGEST_PINNED_UPLOAD : LARGEST_UPLOAD) ||
        !from->extent.span || !cg_side_is_on_host(from) || cg_side_is_on_host(&transfer->to))
        return;
    const struct cg_cuda_block *home =
        from->record ? from->record : cg_registered_block_in(from->extent.start, 1);
    if (home && !cg_cuda_block_is_plain_memory(home))
        return;
    for (size_t at = 0; at + sizeof(uintptr_t) <= from->extent.width; at += sizeof(uintptr_t)) {
        uintptr_t word = 0;
        __builtin_memcpy(&word, (const void *)(from->extent.start + at), sizeof word);
        const struct cg_cuda_block *record =
            word >> 32 && !(word >> 48) ? cg_cuda_block_at(word) : NULL;
        if (record && record->state == CG_CUDA_LIVE)
            note_place(record->block.allocated, transfer->to.extent.start + at);
    }
}

bool cg_leak_uploads_keep(cg_site site) {
    const struct filing *filing = cg_map_find(&filings, key_of(site));
    return filing && filing->places >= PLACES_IN_A_TABLE;
}
