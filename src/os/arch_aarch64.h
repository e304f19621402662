/* Include os/arch.h, which explains these names. */
#pragma once

#include <stdint.h>

enum {
    CG_REGISTER_FP = 29,
    CG_REGISTER_RETURN = 30,
    CG_REGISTER_SP = 31,
    CG_REGISTER_COUNT = 32,
    CG_CALLEE_SAVED = 0x7ff << 19, /* x19 to x29 */
    CG_CALLEE_SAVED_COUNT = 11,
    CG_CALL_PUSH_BYTES = 0,
    CG_CAN_STEP = 0,
    CG_SIGNAL_CONTEXT_OFFSET = 128 /* a siginfo_t comes first */
};

/* Hints, here xpaclri and below bti c, do nothing on processors that lack the feature. */
static inline uintptr_t cg_code_address(uintptr_t return_address) {
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

/* A program may keep anything in the top byte, but system calls refuse such an address. */
static inline uintptr_t cg_untagged(uintptr_t address) {
    return address << 8 >> 8;
}

/* mov x8, SYS_rt_sigreturn; svc 0 */
#define CG_SIGNAL_RETURN_CODE 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4
#define CG_LANDING_PAD "hint 34\n"
#define CG_JUMP_BODY(target) "b " target "\n"
#define CG_ROUTED_JUMP_BODY(router)                                                                \
    "stp x29, x30, [sp, -32]!\n"                                                                   \
    ".cfi_def_cfa_offset 32\n"                                                                     \
    ".cfi_offset 29, -32\n"                                                                        \
    ".cfi_offset 30, -24\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    "stp x0, x1, [sp, 16]\n"                                                                       \
    "bl " router "\n"                                                                              \
    "mov x16, x0\n"                                                                                \
    "ldp x0, x1, [sp, 16]\n"                                                                       \
    "ldp x29, x30, [sp], 32\n"                                                                     \
    ".cfi_restore 29\n"                                                                            \
    ".cfi_restore 30\n"                                                                            \
    ".cfi_def_cfa_offset 0\n"                                                                      \
    "br x16\n"
