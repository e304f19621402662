/* A snapshot of the live blocks, sorted by address, with a mark for those that were reached. */
#pragma once

#include "memory/block.h"

struct cg_leak_block {
    uintptr_t start; /* first, for cg_rows_up_to */
    size_t size;
    cg_site site;
    uint8_t space;
    bool is_root; /* a device variable, or a block that the program was seen to find */
    bool is_reached;
    uint8_t misses;  /* by scans in a row */
    uint32_t digest; /* of a missed block's first bytes; 0 if they were not read */
    struct cg_leak_block *next_unread;
};

struct cg_leak_blocks {
    struct cg_leak_block *all;
    size_t count, capacity;
    uintptr_t low, span;    /* of all addresses that may count as a pointer */
    bool is_fully_searched; /* else a block that is not reached tells nothing */
};

/* False, with nothing to release, if it is not complete. */
bool cg_leak_blocks_take(struct cg_leak_blocks *blocks, size_t expected);
/* Gives the memory of the rest back. */
void cg_leak_blocks_keep_first(struct cg_leak_blocks *blocks, size_t count);
void cg_leak_blocks_release(struct cg_leak_blocks *blocks);

/* The block that holds the address; else one that ends there, or starts one element later. */
struct cg_leak_block *cg_leak_blocks_find(const struct cg_leak_blocks *blocks, uintptr_t address);
