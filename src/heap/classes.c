#include "heap/classes.h"

#include "heap/span.h"

enum {
    STEP_BITS = 3,
    FIRST_DOUBLING_BITS = 10,
    FEWEST_SLOTS = 8
};

struct cg_class cg_classes[CG_CLASSES];

static struct cg_class small_class(uint32_t stride) {
    bool is_tiny = stride <= CG_TINY_MAX_STRIDE;
    uint32_t front = is_tiny ? CG_TINY_FRONT_GUARD : CG_SMALL_GAP / 2;
    uint32_t capacity = stride - (is_tiny ? front : CG_SMALL_GAP);
    return (struct cg_class){.stride = stride,
                             .capacity = capacity,
                             .front_guard_bytes = front,
                             .back_guard_bytes = CG_MAX_WATCHED_BYTES,
                             .filled_bytes = capacity,
                             .lead_bytes = stride,
                             .chunk_bytes = CG_GRANULE_BYTES};
}

static struct cg_class plain_class(uint32_t stride) {
    uint32_t gap = stride <= 4096 ? 128 : stride <= 16384 ? 256 : 512;
    return (struct cg_class){.stride = stride,
                             .capacity = stride - gap,
                             .front_guard_bytes = gap / 2,
                             .back_guard_bytes = gap,
                             .filled_bytes = stride <= 4096 ? 256 : 512};
}

static struct cg_class paged_class(uint32_t pages) {
    return (struct cg_class){.stride = (pages + 1) * CG_CLASS_PAGE_BYTES,
                             .capacity = pages * CG_CLASS_PAGE_BYTES,
                             .front_guard_bytes = 256,
                             .back_guard_bytes = 512,
                             .filled_bytes = 512,
                             .is_paged = true};
}

void cg_classes_init(void) {
    struct cg_class *class = cg_classes;
    for (unsigned i = 0; i < CG_SMALL_CLASSES; i++)
        *class ++ = small_class(cg_small_stride(i));
    for (uint32_t stride = 1 << FIRST_DOUBLING_BITS; class < cg_classes + CG_PLAIN_CLASSES;) {
        stride += 1U << (31 - __builtin_clz(stride) - STEP_BITS);
        *class ++ = plain_class(stride);
    }
    for (uint32_t pages = 1; pages <= CG_PAGED_CLASSES; pages++)
        *class ++ = paged_class(pages);
    /* Every slot is then as well aligned as the stride. */
    for (class = cg_classes + CG_SMALL_CLASSES; class < cg_classes + CG_CLASSES; class ++) {
        class->lead_bytes =
            cg_min(cg_max(class->stride & -class->stride, 256), CG_CLASS_PAGE_BYTES);
        class->chunk_bytes =
            cg_align_up(class->lead_bytes + FEWEST_SLOTS * class->stride, CG_GRANULE_BYTES);
    }
}

static unsigned plain_class_of_stride(size_t bytes) {
    unsigned bits = 63 - __builtin_clzl(bytes - 1);
    return CG_SMALL_CLASSES + ((bits - FIRST_DOUBLING_BITS) << STEP_BITS) +
           ((bytes - 1) >> (bits - STEP_BITS)) % (1 << STEP_BITS);
}

unsigned cg_class_for(size_t size, size_t alignment) {
    if (alignment >= CG_CLASS_PAGE_BYTES) {
        if (alignment > CG_CLASS_PAGE_BYTES || size > CG_PAGED_CLASSES * CG_CLASS_PAGE_BYTES)
            return CG_NO_CLASS;
        return CG_PLAIN_CLASSES + (size ? (size - 1) / CG_CLASS_PAGE_BYTES : 0);
    }
    if (size > cg_classes[CG_PLAIN_CLASSES - 1].capacity)
        return CG_NO_CLASS;
    unsigned index =
        size <= CG_SMALL_MAX_SIZE ? cg_small_class_for(size) : plain_class_of_stride(size);
    while (cg_classes[index].capacity < size || cg_classes[index].stride & (alignment - 1))
        index++;
    return index;
}
