#include "canary/bounds_formula.h"

#include "os/os.h"
#include <string.h>

enum {
    MAX_VALUES = 16,
    WORD_BITS = 64
};

static bool load(const struct cg_cursor *frame, uintptr_t *value, size_t bytes) {
    uintptr_t address = *value;
    if (!address || !bytes || bytes > sizeof *value)
        return false;
    bool is_in_frame = address >= frame->sp && address <= frame->cfa - bytes;
    if (!is_in_frame && !(cg_is_readable(address) && cg_is_readable(address + bytes - 1)))
        return false;
    *value = 0;
    memcpy(value, (const void *)address, bytes);
    return true;
}

static bool combine(enum cg_operation operation, uintptr_t *left, uintptr_t right) {
    switch (operation) {
    case CG_ADD:
        *left += right;
        return true;
    case CG_SUBTRACT:
        *left -= right;
        return true;
    case CG_MULTIPLY:
        *left *= right;
        return true;
    case CG_AND:
        *left &= right;
        return true;
    case CG_XOR:
        *left ^= right;
        return true;
    case CG_SHIFT_LEFT:
        *left <<= right % WORD_BITS;
        return right < WORD_BITS;
    case CG_SHIFT_RIGHT:
        *left >>= right % WORD_BITS;
        return right < WORD_BITS;
    case CG_SHIFT_RIGHT_SIGNED:
        *left = (intptr_t)*left >> right % WORD_BITS;
        return right < WORD_BITS;
    default:
        return false;
    }
}

static bool push(const struct cg_term *term, struct cg_cursor *frame, uintptr_t *values,
                 size_t count) {
    uintptr_t base = term->operation == CG_PUSH_CFA ? frame->cfa : 0;
    if (count == MAX_VALUES || (term->operation == CG_PUSH_REGISTER &&
                                !cg_unwind_register(frame, term->dwarf_register, &base)))
        return false;
    if (term->operation != CG_PUSH_COPY)
        values[count] = base + term->operand;
    else if ((size_t)term->operand < count)
        values[count] = values[count - 1 - term->operand];
    else
        return false;
    return true;
}

bool cg_formula_run(const struct cg_formula *formula, struct cg_cursor *frame, uintptr_t *value) {
    uintptr_t values[MAX_VALUES];
    size_t count = 0;
    for (size_t i = 0; i < formula->count; i++) {
        const struct cg_term *term = &formula->terms[i];
        if (term->operation <= CG_PUSH_COPY) {
            if (!push(term, frame, values, count++))
                return false;
        } else if (term->operation == CG_LOAD) {
            if (!count || !load(frame, &values[count - 1], term->operand))
                return false;
        } else {
            if (count < 2 || !combine(term->operation, &values[count - 2], values[count - 1]))
                return false;
            count--;
        }
    }
    if (count)
        *value = values[count - 1];
    return count;
}
