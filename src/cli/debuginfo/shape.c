#include "cli/debuginfo/shape.h"

#include "memory/array.h"
#include <dwarf.h>
#include <string.h>

struct shape {
    struct cg_viewpoint *view;
    struct cg_term terms[(1 + 3 * CG_MAX_RANK) * (CG_MAX_TERMS + 1)];
    size_t count;
};

static void add_expression(struct cg_draft *draft, struct cg_viewpoint *view, const Dwarf_Op *ops,
                           size_t length) {
    for (size_t i = 0; i < length; i++)
        if (ops[i].atom == DW_OP_push_object_address)
            cg_draft_add(draft, CG_PUSH_OBJECT, 0);
        else
            cg_draft_address(draft, view, &ops[i], 1);
}

/* `otherwise` stands in for a missing attribute; it may be NULL. Returns whether all went well. */
static bool add_formula(struct shape *shape, Dwarf_Attribute *attribute,
                        const struct cg_term *otherwise) {
    struct cg_draft draft = {0};
    Dwarf_Op *ops;
    size_t length;
    if (attribute && dwarf_formblock(attribute, &(Dwarf_Block){0}) == 0 &&
        dwarf_getlocation(attribute, &ops, &length) == 0)
        add_expression(&draft, shape->view, ops, length);
    else if (attribute)
        cg_draft_bound(&draft, shape->view, attribute);
    else if (otherwise)
        cg_draft_add(&draft, otherwise->operation, otherwise->operand);
    size_t count = draft.failed ? 0 : draft.count;
    memcpy(shape->terms + shape->count, draft.terms, count * sizeof *draft.terms);
    shape->count += count;
    shape->terms[shape->count++] = (struct cg_term){.operation = CG_END_FORMULA};
    return !draft.failed;
}

static bool add_dimension(struct shape *shape, Dwarf_Die *range, bool is_contiguous) {
    static const struct cg_term one = {.operation = CG_PUSH_CONSTANT, .operand = 1};
    Dwarf_Attribute bound;
    if (dwarf_tag(range) != DW_TAG_subrange_type ||
        !add_formula(shape, dwarf_attr_integrate(range, DW_AT_lower_bound, &bound), &one) ||
        !dwarf_attr_integrate(range, DW_AT_upper_bound, &bound))
        return false;
    add_formula(shape, &bound, NULL);
    return add_formula(
        shape, is_contiguous ? NULL : dwarf_attr_integrate(range, DW_AT_byte_stride, &bound), NULL);
}

struct cg_formula cg_add_shape(struct cg_reply *reply, struct cg_viewpoint *view,
                               Dwarf_Die *array) {
    static const struct cg_term object = {.operation = CG_PUSH_OBJECT};
    static struct shape shape;
    shape.view = view;
    shape.count = 0;
    Dwarf_Attribute data;
    Dwarf_Die range;
    if (!add_formula(&shape, dwarf_attr_integrate(array, DW_AT_data_location, &data), &object) ||
        dwarf_child(array, &range) != 0)
        return (struct cg_formula){0};
    int rank = 0;
    do {
        if (++rank > CG_MAX_RANK ||
            !add_dimension(&shape, &range, dwarf_hasattr_integrate(array, DW_AT_allocated)))
            return (struct cg_formula){0};
    } while (dwarf_siblingof(&range, &range) == 0);
    return (struct cg_formula){cg_reply_add(reply, shape.terms, shape.count * sizeof *shape.terms),
                               shape.count};
}
