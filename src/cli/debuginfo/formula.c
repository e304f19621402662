#include "cli/debuginfo/formula.h"

#include <dwarf.h>

enum {
    WORD = sizeof(uint64_t)
};

static void add_term(struct cg_draft *draft, struct cg_term term) {
    draft->failed |= draft->count == CG_MAX_TERMS;
    if (!draft->failed)
        draft->terms[draft->count++] = term;
}

/* Folds arithmetic on constants, so that a fixed size comes out as one term. */
static bool fold(struct cg_draft *draft, enum cg_operation operation) {
    if (draft->count < 2)
        return false;
    struct cg_term *left = &draft->terms[draft->count - 2], *right = left + 1;
    if (left->operation != CG_PUSH_CONSTANT || right->operation != CG_PUSH_CONSTANT)
        return false;
    uint64_t a = left->operand, b = right->operand;
    if (operation == CG_ADD)
        left->operand = (int64_t)(a + b);
    else if (operation == CG_SUBTRACT)
        left->operand = (int64_t)(a - b);
    else if (operation == CG_MULTIPLY)
        left->operand = (int64_t)(a * b);
    else
        return false;
    draft->count--;
    return true;
}

void cg_draft_add(struct cg_draft *draft, enum cg_operation operation, int64_t operand) {
    if (!fold(draft, operation))
        add_term(draft, (struct cg_term){.operation = operation, .operand = operand});
}

static void add_with_constant(struct cg_draft *draft, enum cg_operation operation, int64_t value) {
    cg_draft_add(draft, CG_PUSH_CONSTANT, value);
    cg_draft_add(draft, operation, 0);
}

static bool is_register(const Dwarf_Op *op) {
    return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
}

static void add_register(struct cg_draft *draft, unsigned number, Dwarf_Word offset) {
    add_term(draft, (struct cg_term){CG_PUSH_REGISTER, number, (int64_t)offset});
}

static bool location_at(struct cg_viewpoint *view, Dwarf_Attribute *attribute, Dwarf_Op **ops,
                        size_t *length) {
    return view && attribute &&
           dwarf_getlocation_addr(attribute, view->address, ops, length, 1) == 1 && *length;
}

static void add_frame_base(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Word offset) {
    Dwarf_Attribute attribute;
    Dwarf_Op *base;
    size_t length;
    bool is_simple = view &&
                     location_at(view, dwarf_attr(&view->function, DW_AT_frame_base, &attribute),
                                 &base, &length) &&
                     length == 1;
    if (is_simple && base->atom == DW_OP_call_frame_cfa)
        cg_draft_add(draft, CG_PUSH_CFA, (int64_t)offset);
    else if (is_simple && is_register(base))
        add_register(draft, base->atom - DW_OP_reg0, offset);
    else if (is_simple && base->atom >= DW_OP_breg0 && base->atom <= DW_OP_breg31)
        add_register(draft, base->atom - DW_OP_breg0, base->number + offset);
    else
        draft->failed = true;
}

static bool add_plain(struct cg_draft *draft, unsigned atom) {
    static const struct {
        uint8_t atom, operation, operand;
    } plain[] = {
        {DW_OP_plus, CG_ADD, 0},        {DW_OP_minus, CG_SUBTRACT, 0},
        {DW_OP_mul, CG_MULTIPLY, 0},    {DW_OP_and, CG_AND, 0},
        {DW_OP_xor, CG_XOR, 0},         {DW_OP_shl, CG_SHIFT_LEFT, 0},
        {DW_OP_shr, CG_SHIFT_RIGHT, 0}, {DW_OP_shra, CG_SHIFT_RIGHT_SIGNED, 0},
        {DW_OP_dup, CG_PUSH_COPY, 0},   {DW_OP_over, CG_PUSH_COPY, 1},
        {DW_OP_deref, CG_LOAD, WORD},   {DW_OP_call_frame_cfa, CG_PUSH_CFA, 0},
    };
    for (size_t i = 0; i < CG_COUNT(plain); i++)
        if (plain[i].atom == atom) {
            cg_draft_add(draft, plain[i].operation, plain[i].operand);
            return true;
        }
    return false;
}

static void add_op(struct cg_draft *draft, struct cg_viewpoint *view, const Dwarf_Op *op) {
    unsigned atom = op->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        cg_draft_add(draft, CG_PUSH_CONSTANT, atom - DW_OP_lit0);
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        cg_draft_add(draft, CG_PUSH_CONSTANT, (int64_t)op->number);
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        add_register(draft, atom - DW_OP_breg0, op->number);
    else if (atom == DW_OP_fbreg)
        add_frame_base(draft, view, op->number);
    else if (atom == DW_OP_plus_uconst)
        add_with_constant(draft, CG_ADD, (int64_t)op->number);
    else if (atom == DW_OP_neg || atom == DW_OP_not)
        add_with_constant(draft, atom == DW_OP_neg ? CG_MULTIPLY : CG_XOR, -1);
    else if (atom == DW_OP_deref_size)
        cg_draft_add(draft, CG_LOAD, (int64_t)op->number);
    else if (!add_plain(draft, atom))
        draft->failed = true;
}

void cg_draft_address(struct cg_draft *draft, struct cg_viewpoint *view, const Dwarf_Op *location,
                      size_t length) {
    draft->failed |= !length;
    for (size_t i = 0; i < length; i++)
        add_op(draft, view, &location[i]);
}

static void add_variable_value(struct cg_draft *draft, struct cg_viewpoint *view,
                               Dwarf_Die *variable) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word bytes;
    Dwarf_Op *ops;
    size_t length;
    if (!location_at(view, dwarf_attr(variable, DW_AT_location, &attribute), &ops, &length) ||
        !dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) ||
        dwarf_aggregate_size(&type, &bytes) != 0 || bytes > WORD) {
        draft->failed = true;
        return;
    }
    if (length == 1 && is_register(ops)) {
        add_register(draft, ops->atom - DW_OP_reg0, 0);
    } else if (ops[length - 1].atom == DW_OP_stack_value) {
        cg_draft_address(draft, view, ops, length - 1);
    } else {
        cg_draft_address(draft, view, ops, length);
        cg_draft_add(draft, CG_LOAD, (int64_t)bytes);
    }
    if (bytes < WORD)
        add_with_constant(draft, CG_AND, ((int64_t)1 << bytes * 8) - 1);
}

void cg_draft_bound(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Attribute *bound) {
    Dwarf_Die variable;
    Dwarf_Op *ops;
    size_t length;
    Dwarf_Word value;
    if (dwarf_formref_die(bound, &variable))
        add_variable_value(draft, view, &variable);
    else if (dwarf_formudata(bound, &value) == 0)
        cg_draft_add(draft, CG_PUSH_CONSTANT, (int64_t)value);
    else if (location_at(view, bound, &ops, &length))
        cg_draft_address(draft, view, ops, length);
    else
        draft->failed = true;
}
