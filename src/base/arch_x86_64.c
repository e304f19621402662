#include "base/arch.h"

#include "base/os.h"
#include <string.h>
#include <ucontext.h>

enum {
    TRAP_PAGE_FAULT = 14,
    PAGE_FAULT_BY_WRITE = 2
};

CG_ASSEMBLY_FUNCTION("cg_capture_registers",
                     ".globl cg_capture_registers\n.hidden cg_capture_registers",
                     "mov %rbx, 3*8(%rdi)\n"
                     "mov %rbp, 6*8(%rdi)\n"
                     "lea 8(%rsp), %rax\n"
                     "mov %rax, 7*8(%rdi)\n"
                     "mov %r12, 12*8(%rdi)\n"
                     "mov %r13, 13*8(%rdi)\n"
                     "mov %r14, 14*8(%rdi)\n"
                     "mov %r15, 15*8(%rdi)\n"
                     "mov (%rsp), %rax\n"
                     "mov %rax, 16*8(%rdi)\n"
                     "ret\n");

bool cg_is_signal_return(uintptr_t address) {
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    return cg_is_readable(address) && cg_is_readable(address + sizeof code - 1) &&
           memcmp((const void *)address, code, sizeof code) == 0;
}

uintptr_t cg_context_register_slot(uintptr_t context, unsigned dwarf_number) {
    static const uint8_t index[CG_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return context + offsetof(ucontext_t, uc_mcontext.gregs) + index[dwarf_number] * sizeof(greg_t);
}

uintptr_t cg_context_pc_slot(uintptr_t context) {
    return cg_context_register_slot(context, CG_REGISTER_RETURN);
}

enum cg_fault_access cg_context_fault_access(const void *context) {
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_TRAPNO] != TRAP_PAGE_FAULT)
        return CG_FAULT_UNKNOWN;
    return registers[REG_ERR] & PAGE_FAULT_BY_WRITE ? CG_FAULT_WRITE : CG_FAULT_READ;
}
