/* Where Fortran's arrays lie and what their bounds are, from the debug-information helper. Only
 * reports ask. Malloc-free and usable from a signal handler; answers last as long as the process.
 */
#pragma once

#include "symbols/variables.h"

/* A variable, or a component of one such as grid%u. */
struct cg_array_layout {
    struct cg_variable_names names; /* the type is an element's */
    uint64_t element_bytes;
    /* The address for CG_PUSH_OBJECT: of the descriptor, or of the data if there is none. */
    struct cg_formula object;
    /* Formulas in a row, each closed by CG_END_FORMULA: the address of the data, then each
     * dimension's lower bound, upper bound and stride in bytes. One that is empty is unknown, but
     * for a stride: that is left empty where the elements must be contiguous. */
    struct cg_formula shape;
    bool is_static;    /* the object's formula starts with an address in the file */
    bool is_view;      /* a pointer, or a dummy argument that is not allocatable */
    bool is_automatic; /* a plain local: on the heap, it has a block of exactly its size */
};

struct cg_array_layouts {
    struct cg_array_layout *all;
    size_t count;
    uint64_t next_page; /* 0 at the end */
};

/* Those in scope at an instruction, innermost first. Never NULL. */
const struct cg_array_layouts *cg_symbols_arrays_in_frame(uintptr_t instruction);
/* Those of modules, saved or in COMMON, in the file that holds the address. The first page is 0. */
const struct cg_array_layouts *cg_symbols_static_arrays(uintptr_t in_module, uint64_t page);
