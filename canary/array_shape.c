#include "canary/array_shape.h"

#include "canary/bounds_formula.h"

struct reader {
    const struct cg_cursor *frame;
    uintptr_t object;
    const struct cg_term *next, *end;
};

/* `bias` is added to the first term. */
static bool run(const struct reader *reader, struct cg_formula formula, uintptr_t bias,
                uintptr_t *value) {
    struct cg_term terms[CG_MAX_TERMS];
    if (formula.count > CG_MAX_TERMS)
        return false;
    for (size_t i = 0; i < formula.count; i++) {
        struct cg_term term = formula.terms[i];
        uintptr_t base = i ? 0 : bias;
        if (term.operation == CG_PUSH_OBJECT || term.operation == CG_PUSH_CFA) {
            base = term.operation == CG_PUSH_CFA ? reader->frame->cfa : reader->object;
            term.operation = CG_PUSH_CONSTANT;
        }
        term.operand = (int64_t)(base + (uintptr_t)term.operand);
        terms[i] = term;
    }
    /* Loads from within a frame are not probed, and this one may be smashed. So it is left empty.
     */
    struct cg_cursor frame = *reader->frame;
    frame.cfa = frame.sp;
    return cg_formula_run(&(struct cg_formula){terms, formula.count}, &frame, value);
}

static struct cg_formula take_formula(struct reader *reader) {
    struct cg_formula formula = {reader->next, 0};
    while (reader->next < reader->end && reader->next++->operation != CG_END_FORMULA)
        formula.count++;
    return formula;
}

static bool read_next(struct reader *reader, uintptr_t *value) {
    return run(reader, take_formula(reader), 0, value);
}

/* Far beyond any real bound, and small enough that sums with a distance cannot overflow. */
static bool is_plausible(int64_t bound) {
    return bound > INT64_MIN / 4 && bound < INT64_MAX / 4;
}

/* `open` gets the dimension whose upper bound was optimised away. There may be only one. */
static bool read_dimension(struct reader *reader, struct cg_array *array,
                           struct cg_dimension **open) {
    struct cg_dimension *dimension = &array->dimensions[array->rank++];
    uintptr_t lower, upper, stride;
    if (!read_next(reader, &lower))
        return false;
    if (!read_next(reader, &upper)) {
        if (*open)
            return false;
        *open = dimension;
        upper = lower;
    }
    *dimension = (struct cg_dimension){(int64_t)lower, (int64_t)upper};
    struct cg_formula step = take_formula(reader);
    if (step.count && (!run(reader, step, 0, &stride) || stride != array->size))
        return false;
    return is_plausible(dimension->lower) && is_plausible(dimension->upper) &&
           dimension->lower <= dimension->upper &&
           !__builtin_mul_overflow(array->size, upper - lower + 1, &array->size);
}

bool cg_array_read(const struct cg_array_layout *layout, const struct cg_cursor *frame,
                   uintptr_t bias, const struct cg_block *buffer, struct cg_array *array) {
    const struct cg_formula *shape = &layout->shape;
    struct reader reader = {frame, .next = shape->terms, .end = shape->terms + shape->count};
    *array =
        (struct cg_array){layout->names.name, layout->names.type, layout->names.function,
                          .size = layout->element_bytes, .element_bytes = layout->element_bytes};
    if (!array->name || !array->element_type || !array->size ||
        !run(&reader, layout->object, layout->is_static ? bias : 0, &reader.object) ||
        !read_next(&reader, &array->start) || !cg_block_holds(buffer, array->start))
        return false;
    struct cg_dimension *open = NULL;
    do {
        if (array->rank == CG_MAX_RANK || !read_dimension(&reader, array, &open))
            return false;
    } while (reader.next < reader.end);
    if (open) {
        if (!layout->is_automatic || buffer->space != CG_SPACE_HEAP || buffer->size % array->size)
            return false;
        open->upper += (int64_t)(buffer->size / array->size) - 1;
        array->size = buffer->size;
    }
    return array->size <= cg_block_end(buffer) - array->start;
}
