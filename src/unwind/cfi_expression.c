#include "unwind/cfi_expression.h"

#include "os/arch.h"
#include <dwarf.h>

enum {
    FAMILY_SIZE = 32,
    MAX_DEPTH = 4
};

static const struct cg_cfi_formula unsupported = {.kind = CG_FORMULA_UNSUPPORTED};

static struct cg_cfi_formula constant(uint64_t value) {
    return (struct cg_cfi_formula){.kind = CG_FORMULA_CONSTANT, .offset = value};
}

static struct cg_cfi_formula from_register(unsigned number, int64_t offset, uintptr_t instruction) {
    /* Where calls push it, the return address's number stands for the pc. A PLT uses that. */
    if (CG_CALL_PUSH_BYTES != 0 && number == CG_REGISTER_RETURN)
        return constant(instruction + offset);
    return (struct cg_cfi_formula){.kind = CG_FORMULA_DIRECT, .number = number, .offset = offset};
}

static struct cg_cfi_formula plus(struct cg_cfi_formula left, uint64_t right) {
    *(left.kind == CG_FORMULA_INDIRECT ? &left.addend : &left.offset) += right;
    return left;
}

static struct cg_cfi_formula combine(unsigned operation, struct cg_cfi_formula left,
                                     struct cg_cfi_formula right) {
    if (right.kind != CG_FORMULA_CONSTANT)
        return unsupported;
    if (operation == DW_OP_plus)
        return plus(left, right.offset);
    if (left.kind != CG_FORMULA_CONSTANT)
        return unsupported;
    if (operation == DW_OP_and)
        return constant(left.offset & right.offset);
    if (operation == DW_OP_ge)
        return constant((int64_t)left.offset >= (int64_t)right.offset);
    if (operation == DW_OP_shl && right.offset < 64)
        return constant(left.offset << right.offset);
    return unsupported;
}

struct cg_cfi_formula cg_cfi_simplify(struct cg_bytes expression, uintptr_t instruction) {
    struct cg_cfi_formula stack[MAX_DEPTH];
    size_t depth = 0;
    while (expression.at < expression.end) {
        unsigned operation = cg_bytes_fixed(&expression, 1);
        if (operation - DW_OP_lit0 < FAMILY_SIZE && depth < MAX_DEPTH) {
            stack[depth++] = constant(operation - DW_OP_lit0);
        } else if (operation - DW_OP_breg0 < FAMILY_SIZE && depth < MAX_DEPTH) {
            stack[depth++] =
                from_register(operation - DW_OP_breg0, cg_bytes_sleb(&expression), instruction);
        } else if (operation == DW_OP_deref && depth &&
                   stack[depth - 1].kind == CG_FORMULA_DIRECT) {
            stack[depth - 1].kind = CG_FORMULA_INDIRECT;
        } else if (operation == DW_OP_plus_uconst && depth) {
            stack[depth - 1] = plus(stack[depth - 1], cg_bytes_uleb(&expression));
        } else if (depth >= 2) {
            depth--;
            stack[depth - 1] = combine(operation, stack[depth - 1], stack[depth]);
        } else {
            return unsupported;
        }
        if (stack[depth - 1].kind == CG_FORMULA_UNSUPPORTED)
            return unsupported;
    }
    return depth && !expression.failed ? stack[depth - 1] : unsupported;
}
