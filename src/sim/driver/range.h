/* An ordered set of address ranges that do not overlap. A record embeds its range first. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct cg_sim_range {
    uintptr_t start;
    size_t size;
    struct cg_sim_range *below, *above;
};

void cg_sim_range_insert(struct cg_sim_range **set, struct cg_sim_range *range);
void cg_sim_range_remove(struct cg_sim_range **set, struct cg_sim_range *range);

/* The lowest record that shares a byte with the `size` bytes at `start`, or NULL. */
void *cg_sim_range_find(struct cg_sim_range *set, uintptr_t start, size_t size);

static inline uintptr_t cg_sim_range_end(const struct cg_sim_range *range) {
    return range->start + range->size;
}

static inline size_t cg_sim_round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}
