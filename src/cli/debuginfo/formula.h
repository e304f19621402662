/* Turns DWARF locations into formulas that the library evaluates on a live frame. */
#pragma once

#include "cli/debuginfo/scopes.h"
#include "symbols/variables.h"

/* A formula in the making. Anything unsupported sets `failed`, which stays set. */
struct cg_draft {
    struct cg_term terms[CG_MAX_TERMS];
    size_t count;
    bool failed;
};

void cg_draft_add(struct cg_draft *draft, enum cg_operation operation, int64_t operand);
/* Fails unless the location is one place in memory. */
void cg_draft_address(struct cg_draft *draft, struct cg_viewpoint *view, const Dwarf_Op *location,
                      size_t length);
/* The value of an array's bound: a constant, an expression or a variable. `view` may be NULL. */
void cg_draft_bound(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Attribute *bound);

static inline bool cg_draft_is_constant(const struct cg_draft *draft) {
    return !draft->failed && draft->count == 1 && draft->terms[0].operation == CG_PUSH_CONSTANT;
}
