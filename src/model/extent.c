#include "model/extent.h"

struct cg_extent cg_extent_of(const struct cg_layout *layout) {
    /* The corner wraps round as it does in the driver, so a "negative" offset finds its buffer. */
    uintptr_t start =
        layout->base + (layout->z * layout->slice_rows + layout->y) * layout->pitch + layout->x;
    if (!layout->width || !layout->rows || !layout->slices)
        return cg_extent_linear(start, 0);

    size_t last_row =
        cg_size_add(cg_size_multiply(layout->slices - 1, layout->slice_rows), layout->rows - 1);
    size_t span = cg_size_add(cg_size_multiply(last_row, layout->pitch), layout->width);
    bool has_slice_gaps = layout->slices > 1 && layout->slice_rows != layout->rows;
    if (!last_row || (layout->pitch == layout->width && !has_slice_gaps))
        return cg_extent_linear(start, span);
    return (struct cg_extent){start,          span,         layout->width,     layout->pitch,
                              has_slice_gaps, layout->rows, layout->slice_rows};
}

static bool is_regular(const struct cg_extent *extent) {
    return extent->width && extent->width <= extent->pitch &&
           extent->span < SIZE_MAX - extent->start &&
           (!extent->has_slices || extent->rows < extent->slice_rows);
}

/* What is left of the first row that ends after the address; empty if none does. */
static struct cg_extent run_from(const struct cg_extent *extent, uintptr_t address) {
    size_t offset = address > extent->start ? address - extent->start : 0;
    if (offset >= extent->span)
        return (struct cg_extent){0};
    size_t row = offset / extent->pitch + (offset % extent->pitch >= extent->width);
    if (extent->has_slices && row % extent->slice_rows >= extent->rows)
        row += extent->slice_rows - row % extent->slice_rows;
    size_t first = cg_max(offset, row * extent->pitch);
    return cg_extent_linear(extent->start + first, row * extent->pitch + extent->width - first);
}

struct cg_extent cg_extents_shared(const struct cg_extent *one, const struct cg_extent *other) {
    /* Rows of one pitch that miss each other twice always will. */
    int rows = one->pitch == other->pitch && !one->has_slices && !other->has_slices ? 3 : 1024;
    if (!is_regular(one) || !is_regular(other))
        rows = 0;
    for (uintptr_t at = other->start; rows--;) {
        const struct cg_extent mine = run_from(one, at);
        const struct cg_extent theirs = run_from(other, mine.start);
        if (!mine.span || !theirs.span)
            break;
        at = theirs.start;
        if (at - mine.start < mine.span)
            return cg_extent_linear(at, cg_min(theirs.span, mine.start + mine.span - at));
    }
    return (struct cg_extent){0};
}

size_t cg_extent_excess(const struct cg_extent *extent, uintptr_t end) {
    if (extent->start > end)
        return cg_size_add(extent->start - end, extent->span);
    size_t room = end - extent->start;
    return extent->span > room ? extent->span - room : 0;
}
