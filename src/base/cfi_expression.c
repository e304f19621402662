#include "base/cfi_expression.h"

#include "base/arch.h"

enum {
    OP_DEREF = 0x06,
    OP_AND = 0x1a,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_FAMILY_SIZE = 32
};

enum {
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
    if (operation == OP_PLUS)
        return plus(left, right.offset);
    if (left.kind != CG_FORMULA_CONSTANT)
        return unsupported;
    if (operation == OP_AND)
        return constant(left.offset & right.offset);
    if (operation == OP_GE)
        return constant((int64_t)left.offset >= (int64_t)right.offset);
    if (operation == OP_SHL && right.offset < 64)
        return constant(left.offset << right.offset);
    return unsupported;
}

struct cg_cfi_formula cg_cfi_simplify(struct cg_bytes expression, uintptr_t instruction) {
    struct cg_cfi_formula stack[MAX_DEPTH];
    size_t depth = 0;
    while (expression.at < expression.end) {
        unsigned operation = cg_bytes_fixed(&expression, 1);
        if (operation - OP_LIT0 < OP_FAMILY_SIZE && depth < MAX_DEPTH) {
            stack[depth++] = constant(operation - OP_LIT0);
        } else if (operation - OP_BREG0 < OP_FAMILY_SIZE && depth < MAX_DEPTH) {
            stack[depth++] =
                from_register(operation - OP_BREG0, cg_bytes_sleb(&expression), instruction);
        } else if (operation == OP_DEREF && depth && stack[depth - 1].kind == CG_FORMULA_DIRECT) {
            stack[depth - 1].kind = CG_FORMULA_INDIRECT;
        } else if (operation == OP_PLUS_UCONST && depth) {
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
