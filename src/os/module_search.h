/* The loaded object that holds an address. Lock-free, malloc-free and signal-safe. */
#pragma once

#include "base/compiler.h"

struct link_map;

/* Laid out as glibc's struct dl_find_object, which headers before 2.35 lack. */
struct cg_loaded_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const void *eh_frame_index; /* NULL if it has none */
    uint64_t reserved[7];
};

bool cg_find_loaded_object(uintptr_t address, struct cg_loaded_object *object);

/* What the above does before glibc 2.35. It does not see the namespaces of dlmopen. */
bool cg_search_link_maps(uintptr_t address, struct cg_loaded_object *object);
