/* The phrases that speak of elements, not bytes, where a buffer is a Fortran array or holds one. */
#include "memory/array.h"

#include "report/wording/phrases.h"
#include <string.h>

static int64_t extent_of(const struct cg_dimension *dimension) {
    return dimension->upper - dimension->lower + 1;
}

/* Rounds down, for what lies before the start. */
static int64_t floor_of(int64_t value, int64_t unit) {
    return value / unit - (value % unit < 0);
}

/* Outside the array, the index of dimension `loose` is the one to leave its bounds. */
static void put_indices(struct cg_text *text, const struct cg_array *array, uintptr_t address,
                        size_t loose) {
    int64_t rest = floor_of((int64_t)(address - array->start), (int64_t)array->element_bytes);
    int64_t elements = (int64_t)(array->size / array->element_bytes);
    int64_t nearest = rest < 0 ? 0 : rest < elements ? rest : elements - 1;
    cg_text_put(text, array->name);
    for (size_t i = 0; i < array->rank; i++) {
        int64_t extent = extent_of(&array->dimensions[i]);
        int64_t steps = i < loose ? rest - floor_of(rest, extent) * extent : nearest % extent;
        steps += i == loose ? rest - nearest : 0;
        cg_text_format(text, "%c%ld", i ? ',' : '(', array->dimensions[i].lower + steps);
        rest = floor_of(rest, extent);
        nearest /= extent;
    }
    cg_text_put(text, ")");
}

static size_t bytes_into_element(const struct cg_array *array, uintptr_t address) {
    int64_t offset = (int64_t)(address - array->start), unit = (int64_t)array->element_bytes;
    return (size_t)(offset - floor_of(offset, unit) * unit);
}

/* The address does not tell which index went wrong, so the first and the last are both offered. */
static void put_element(struct cg_text *text, const struct cg_array *array, uintptr_t address) {
    put_indices(text, array, address, 0);
    if (array->rank > 1 && address - array->start >= array->size) {
        cg_text_put(text, " or ");
        put_indices(text, array, address, array->rank - 1);
    }
}

void cg_phrase_array(struct cg_text *text, const struct cg_block *buffer) {
    const struct cg_array *array = buffer->array;
    bool is_same =
        array->size == buffer->size && (!buffer->name || strcmp(buffer->name, array->name) == 0);
    cg_text_put(text, "the ");
    if (is_same)
        cg_text_format(text, "%s%zu-byte %s ", buffer->is_freed ? "freed " : "", buffer->size,
                       buffer->space == CG_SPACE_STACK ? "local" : cg_space_names[buffer->space]);
    cg_text_format(text, "array '%s', %s", array->name, array->element_type);
    for (size_t i = 0; i < array->rank; i++)
        cg_text_format(text, "%c%ld:%ld", i ? ',' : '(', array->dimensions[i].lower,
                       array->dimensions[i].upper);
    cg_text_put(text, ")");
    if (array->function && (is_same || !buffer->function))
        cg_text_format(text, ", of %s", array->function);
    if (is_same)
        return;
    struct cg_block around = *buffer;
    around.array = NULL;
    cg_text_put(text, ", in ");
    cg_phrase_buffer(text, &around);
}

void cg_phrase_array_position(struct cg_text *text, const struct cg_block *buffer,
                              uintptr_t address) {
    const struct cg_array *array = buffer->array;
    uintptr_t end = array->start + array->size;
    cg_text_put(text, bytes_into_element(array, address) ? "in element " : "at element ");
    put_element(text, array, address);
    cg_text_put(text, address < array->start                 ? ", before the start of "
                      : address < end                        ? " of "
                      : address - end < array->element_bytes ? ", just past the end of "
                                                             : ", past the end of ");
    cg_phrase_array(text, buffer);
}

void cg_phrase_start(struct cg_text *text, const struct cg_block *buffer, uintptr_t address) {
    if (!buffer->array) {
        if (address > buffer->start)
            cg_text_format(text, " at offset %zu", address - buffer->start);
        return;
    }
    if (address < buffer->start)
        return;
    cg_text_put(text, ", from ");
    size_t bytes = bytes_into_element(buffer->array, address);
    if (bytes)
        cg_phrase_count(text, "", bytes, "byte into ", "bytes into ");
    put_element(text, buffer->array, address);
}

static void put_amount(struct cg_text *text, const char *before, const struct cg_array *array,
                       size_t bytes) {
    if (array && bytes % array->element_bytes == 0)
        cg_phrase_count(text, before, bytes / array->element_bytes, "element", "elements");
    else
        cg_phrase_count(text, before, bytes, "byte", "bytes");
}

void cg_phrase_past_end(struct cg_text *text, const struct cg_block *buffer, size_t bytes) {
    const struct cg_array *array = buffer->array;
    bool ends_early = array && array->start + array->size != cg_block_end(buffer);
    put_amount(text, ", ", ends_early ? NULL : array, bytes);
    if (ends_early)
        cg_text_format(text, " past the end of '%s'", buffer->name);
    else
        cg_text_put(text, " past its end");
}

void cg_phrase_before_start(struct cg_text *text, const struct cg_block *buffer, size_t bytes) {
    put_amount(text, ", from ", buffer->array, bytes);
    cg_text_put(text, " before its start");
}
