/* Evaluates the address or size of a variable on a live frame. Cannot fault. */
#pragma once

#include "symbols/variables.h"
#include "unwind/unwind.h"

bool cg_formula_run(const struct cg_formula *formula, struct cg_cursor *frame, uintptr_t *value);

/* False if it needs a register or memory that cannot be had. */
static inline bool cg_formula_value(const struct cg_formula *formula, struct cg_cursor *frame,
                                    uintptr_t *value) {
    const struct cg_term *term = formula->terms;
    if (formula->count != 1 || term->operation > CG_PUSH_CFA)
        return cg_formula_run(formula, frame, value);
    *value = (term->operation == CG_PUSH_CFA ? frame->cfa : 0) + term->operand;
    return true;
}
