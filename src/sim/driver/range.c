/* A treap, balanced by a hash of each start address. */
#include "sim/driver/range.h"

static uint64_t rank(const struct cg_sim_range *range) {
    uint64_t hash = range->start * 0x9e3779b97f4a7c15U;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
}

void cg_sim_range_insert(struct cg_sim_range **set, struct cg_sim_range *range) {
    while (*set && rank(*set) > rank(range))
        set = range->start < (*set)->start ? &(*set)->below : &(*set)->above;
    struct cg_sim_range *rest = *set, **below = &range->below, **above = &range->above;
    while (rest) {
        if (rest->start < range->start) {
            *below = rest;
            below = &rest->above;
            rest = *below;
        } else {
            *above = rest;
            above = &rest->below;
            rest = *above;
        }
    }
    *below = *above = NULL;
    *set = range;
}

void cg_sim_range_remove(struct cg_sim_range **set, struct cg_sim_range *range) {
    while (*set != range)
        set = range->start < (*set)->start ? &(*set)->below : &(*set)->above;
    struct cg_sim_range *below = range->below, *above = range->above;
    while (below && above) {
        if (rank(below) > rank(above)) {
            *set = below;
            set = &below->above;
            below = *set;
        } else {
            *set = above;
            set = &above->below;
            above = *set;
        }
    }
    *set = below ? below : above;
}

void *cg_sim_range_find(struct cg_sim_range *set, uintptr_t start, size_t size) {
    struct cg_sim_range *next = NULL;
    while (set) {
        if (start < set->start) {
            next = set;
            set = set->below;
        } else if (start - set->start < set->size) {
            return set;
        } else {
            set = set->above;
        }
    }
    return next && next->start - start < size ? next : NULL;
}
