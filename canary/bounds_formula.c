#include "canary/bounds_formula.h"

#include "os/os.h"
#include <string.h>

enum {
    MAX_VALUES = 16,
    WORD_BITS = 64
};

static bool load(const struct cg_cursor *frame, uintptr_t address, size_t bytes, uintptr_t *value) {
    if (!address || !bytes || bytes > sizeof *value)
        return false;
    bool is_in_frame = address >= frame->sp && address <= frame->cfa - bytes;
    if (!is_in_frame && !(cg_is_readable(address) && cg_is_readable(address + bytes - 1)))
        return false;
    *value = 0;
    memcpy(value, (const void *)address, bytes);
    return true;
}

static uintptr_t combined(enum cg_operation operation, uintptr_t left, uintptr_t right) {
    switch (operation) {
    case CG_ADD:
        return left + right;
    case CG_SUBTRACT:
        return left - right;
    case CG_MULTIPLY:
        return left * right;
    case CG_AND:
        return left & right;
    case CG_XOR:
        return left ^ right;
    case CG_SHIFT_LEFT:
        return left << right;
    case CG_SHIFT_RIGHT:
        return left >> right;
    default:
        return (intptr_t)left >> right;
    }
}

bool cg_formula_run(const struct cg_formula *formula, struct cg_cursor *frame, uintptr_t *value) {
    uintptr_t values[MAX_VALUES];
    size_t count = 0;
    for (size_t i = 0; i < formula->count; i++) {
        const struct cg_term *term = &formula->terms[i];
        if (term->operation <= CG_PUSH_REGISTER) {
            *value = term->operation == CG_PUSH_CFA ? frame->cfa : 0;
            if (term->operation == CG_PUSH_REGISTER &&
                !cg_unwind_register(frame, term->dwarf_register, value))
                return false;
            *value += term->operand;
        } else if (term->operation == CG_PUSH_COPY) {
            if ((size_t)term->operand >= count)
                return false;
            *value = values[count - 1 - term->operand];
        } else if (term->operation == CG_LOAD) {
            if (!count || !load(frame, values[--count], term->operand, value))
                return false;
        } else {
            if (count < 2 || (term->operation >= CG_SHIFT_LEFT && values[count - 1] >= WORD_BITS))
                return false;
            count -= 2;
            *value = combined(term->operation, values[count], values[count + 1]);
        }
        if (count == MAX_VALUES)
            return false;
        values[count++] = *value;
    }
    return count;
}
