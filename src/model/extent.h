/* The bytes that one side of a copy touches. */
#pragma once

#include "base/compiler.h"

/* A box of `slices` x `rows` x `width` bytes within a pitched buffer. */
struct cg_layout {
    uintptr_t base;
    size_t x, y, z; /* the box's corner: bytes, rows, slices */
    size_t pitch, slice_rows;
    size_t width, rows, slices;
};

struct cg_extent {
    uintptr_t start;
    size_t span;         /* from the first byte to the last, gaps included; SIZE_MAX on overflow */
    size_t width, pitch; /* of a row; both equal the span if there are no gaps */
    bool has_slices;     /* with gaps between them */
    size_t rows, slice_rows; /* only if it has */
};

static inline struct cg_extent cg_extent_linear(uintptr_t start, size_t bytes) {
    return (struct cg_extent){start, bytes, bytes, bytes, false, 0, 0};
}

struct cg_extent cg_extent_of(const struct cg_layout *layout);

/* The first run of bytes that both touch, by their true rows and slices. Its span is 0 if there is
 * none, or if that cannot be told for sure. */
struct cg_extent cg_extents_shared(const struct cg_extent *one, const struct cg_extent *other);

static inline bool cg_extents_overlap(const struct cg_extent *one, const struct cg_extent *other) {
    return cg_extents_shared(one, other).span;
}

/* How far the extent reaches past `end`, or 0. Its start is not far past `end`. */
size_t cg_extent_excess(const struct cg_extent *extent, uintptr_t end);
