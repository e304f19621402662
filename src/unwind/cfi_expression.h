/* Simplifies the DWARF expressions that compilers and linkers put in call-frame information. */
#pragma once

#include "unwind/eh_frame.h"

/* register + offset; if indirect, the word at that address + addend. */
struct cg_cfi_formula {
    enum {
        CG_FORMULA_UNSUPPORTED,
        CG_FORMULA_CONSTANT, /* just the offset */
        CG_FORMULA_DIRECT,
        CG_FORMULA_INDIRECT
    } kind;
    uint64_t number;
    uint64_t offset, addend; /* two's complement */
};

struct cg_cfi_formula cg_cfi_simplify(struct cg_bytes expression, uintptr_t instruction);
