#include "model/extent.h"

size_t cg_size_add(size_t a, size_t b) {
    size_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

size_t cg_size_multiply(size_t a, size_t b) {
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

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
    return (struct cg_extent){start, span, layout->width, layout->pitch, has_slice_gaps};
}

size_t cg_extent_excess(const struct cg_extent *extent, uintptr_t end) {
    if (extent->start > end)
        return cg_size_add(extent->start - end, extent->span);
    size_t room = end - extent->start;
    return extent->span > room ? extent->span - room : 0;
}
