/* What an instruction does to memory, from the debug-information helper, which reads it in the
 * module's file. Thread-safe, malloc-free and usable from a signal handler; cached by address. */
#pragma once

#include "base/compiler.h"

struct cg_instruction {
    uint8_t length;
    uint8_t bytes; /* of its memory operand; 0 if it has none or it is not understood */
    bool writes;
    /* One element: not 16 bytes or more, masked, a gather, a string instruction, a prefetch. */
    bool is_scalar;
    bool may_fault_idly; /* on bytes that its mask leaves out */
    bool repeats;        /* rep prefix */
    int8_t base, index;  /* DWARF numbers, -1 for none */
    uint8_t scale;
    int64_t displacement;
    /* base+index*scale+displacement is its address: false for pc-relative, segment, gather,
     * string. */
    bool has_address;
    bool changes_address; /* it overwrites base or index */
    /* The general register whose low `bytes` bytes afterwards equal what was loaded (mov, movzx,
     * movsx), else -1. */
    int8_t loads_into;
};

/* Both are false for what cannot be decoded, outside the modules, and except on x86-64. */
bool cg_instruction_at(uintptr_t pc, struct cg_instruction *instruction);
/* The one that ends at `pc`, where a watchpoint fires. */
bool cg_instruction_before(uintptr_t pc, struct cg_instruction *instruction);
