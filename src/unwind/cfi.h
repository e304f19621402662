/* Reduces the call-frame information for one instruction to a step: how to find its caller. */
#pragma once

#include "os/arch.h"

enum cg_step_kind {
    CG_STEP_NONE,     /* no table covers the instruction, or it says something unsupported */
    CG_STEP_DIRECT,   /* the CFA is cfa_register + cfa_offset */
    CG_STEP_INDIRECT, /* the CFA is the word at that address, plus cfa_addend */
    CG_STEP_SIGNAL    /* a signal's trampoline: the caller's registers are in a ucontext_t */
};

enum cg_rule_kind {
    CG_RULE_UNCHANGED,
    CG_RULE_LOST,
    CG_RULE_AT_CFA,     /* stored `operand` words from the CFA */
    CG_RULE_AT_FP,      /* stored `operand` words from this frame's fp */
    CG_RULE_IN_REGISTER /* moved to the register `operand` */
};

enum {
    CG_RULE_OPERAND_BITS = 24
};

/* Where the caller's value of a register is. */
struct cg_rule {
    unsigned number : 5;
    unsigned kind : 3;
    signed operand : CG_RULE_OPERAND_BITS;
};

struct cg_step {
    uintptr_t function;
    int32_t cfa_offset, cfa_addend;
    uint8_t kind, cfa_register;
    uint8_t rule_count;
    bool has_unusual_rule; /* one of `rules` is not CG_RULE_AT_CFA */
    struct cg_rule return_rule;
    struct cg_rule rules[CG_CALLEE_SAVED_COUNT]; /* only of the registers that changed */
};

/* Takes any address, and may run in a signal handler. */
void cg_cfi_step_at(uintptr_t instruction, struct cg_step *step);
