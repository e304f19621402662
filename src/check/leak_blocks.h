/* A snapshot of the live blocks, sorted by address, with a mark for those that were reached. */
#pragma once

#include "base/block.h"

struct cg_leak_block {
    uintptr_t start;
    size_t size;
    cg_site site;
    uint8_t space;
    bool is_reached;
    struct cg_leak_block *next_unread;
};

struct cg_leak_blocks {
    struct cg_leak_block *all;
    size_t count, capacity;
    uintptr_t low, span; /* of all addresses that may count as a pointer */
};

/* False if it is not complete. Release it either way. */
bool cg_leak_blocks_take(struct cg_leak_blocks *blocks, size_t expected, bool is_at_exit);
void cg_leak_blocks_release(struct cg_leak_blocks *blocks);

/* The block that holds the address; else one that ends there, or starts one element later. */
struct cg_leak_block *cg_leak_blocks_find(const struct cg_leak_blocks *blocks, uintptr_t address);
