/* Which of the process's pages it shares with another. Signal-safe. */
#pragma once

#include "base/compiler.h"

struct cg_page_map {
    int descriptor;
    uintptr_t first_page; /* of the entries, by number */
    uint64_t entries[256];
};

/* Unless it `is_wanted`, and where the kernel keeps no such map, it shows nothing. */
void cg_page_map_open(struct cg_page_map *map, bool is_wanted);
/* Whether each page of the range is shared, or has never been touched. */
bool cg_page_map_shows_shared(struct cg_page_map *map, uintptr_t start, size_t bytes);
void cg_page_map_close(struct cg_page_map *map);
