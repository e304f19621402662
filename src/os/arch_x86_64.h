/* Include os/arch.h, which explains these names. */
#pragma once

#include <stdint.h>

enum {
    CG_REGISTER_FP = 6,
    CG_REGISTER_SP = 7,
    CG_REGISTER_RETURN = 16,
    CG_REGISTER_COUNT = 17,
    CG_CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12, /* rbx, rbp, r12 to r15 */
    CG_CALLEE_SAVED_COUNT = 6,
    CG_CALL_PUSH_BYTES = 8,
    CG_CAN_STEP = 1,
    CG_SIGNAL_CONTEXT_OFFSET = 0
};

static inline uintptr_t cg_code_address(uintptr_t return_address) {
    return return_address;
}

static inline uintptr_t cg_untagged(uintptr_t address) {
    return address;
}

/* mov $SYS_rt_sigreturn, %rax; syscall */
#define CG_SIGNAL_RETURN_CODE 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05
#define CG_LANDING_PAD "endbr64\n"
#define CG_JUMP_BODY(target) "jmp " target "@PLT\n"
#define CG_ROUTED_JUMP_BODY(router)                                                                \
    "sub $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset 24\n"                                                                  \
    "mov %rdi, (%rsp)\n"                                                                           \
    "mov %rsi, 8(%rsp)\n"                                                                          \
    "call " router "\n"                                                                            \
    "mov (%rsp), %rdi\n"                                                                           \
    "mov 8(%rsp), %rsi\n"                                                                          \
    "add $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset -24\n"                                                                 \
    "jmp *%rax\n"
