#include "os/arch.h"

#include "os/os.h"
#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum {
    TRAP_PAGE_FAULT = 14,
    PAGE_FAULT_BY_WRITE = 2,
    TRAP_FLAG = 0x100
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

uint64_t cg_constant_register(uint64_t dwarf_number) {
    (void)dwarf_number;
    return 0;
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

bool cg_context_set_stepping(void *context, bool is_wanted) {
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    bool was_stepping = *flags & TRAP_FLAG;
    *flags = is_wanted ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    return was_stepping;
}

enum cg_fault_access cg_context_fault_access(const void *context) {
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_TRAPNO] != TRAP_PAGE_FAULT)
        return CG_FAULT_UNKNOWN;
    return registers[REG_ERR] & PAGE_FAULT_BY_WRITE ? CG_FAULT_WRITE : CG_FAULT_READ;
}

enum cg_bad_return cg_context_bad_return(const void *context, int signal, uintptr_t address,
                                         bool has_address) {
    const uint8_t ret = 0xc3;
    uintptr_t pc = cg_context_pc(context);
    uintptr_t sp = cg_context_sp(context);
    if ((signal != SIGSEGV && signal != SIGBUS) || !cg_is_readable(sp) ||
        !cg_is_readable(sp - sizeof pc))
        return CG_RETURN_NOT_TO_BLAME;
    if (!has_address)
        return cg_is_readable(pc) && *(const uint8_t *)pc == ret ? CG_RETURN_AT_PC
                                                                 : CG_RETURN_NOT_TO_BLAME;
    return address == pc && *(const uintptr_t *)(sp - sizeof pc) == pc ? CG_RETURN_JUST_TAKEN
                                                                       : CG_RETURN_NOT_TO_BLAME;
}

static bool has_code(uintptr_t address, const char *code) {
    return cg_is_readable(address) && cg_is_readable(address + strlen(code) - 1) &&
           memcmp((const void *)address, code, strlen(code)) == 0;
}

/* Of the instruction that ends here with a displacement. */
static uintptr_t target_of(uintptr_t end) {
    int32_t displacement;
    memcpy(&displacement, (const char *)end - sizeof displacement, sizeof displacement);
    return end + displacement;
}

uintptr_t cg_import_slot_of_call(uintptr_t return_address) {
    const char *call = "\xe8", *call_by_slot = "\xff\x15", *jump_by_slot = "\xff\x25";
    const char *endbr64 = "\xf3\x0f\x1e\xfa", *bnd = "\xf2";
    if (has_code(return_address - 6, call_by_slot))
        return target_of(return_address);
    if (!has_code(return_address - 5, call))
        return 0;
    uintptr_t stub = target_of(return_address);
    stub += has_code(stub, endbr64) ? strlen(endbr64) : 0;
    stub += has_code(stub, bnd) ? strlen(bnd) : 0;
    return has_code(stub, jump_by_slot) ? target_of(stub + 6) : 0;
}

CG_ASSEMBLY_FUNCTION("cg_call_on_stack", ".globl cg_call_on_stack\n.hidden cg_call_on_stack",
                     "push %rbp\n"
                     ".cfi_adjust_cfa_offset 8\n"
                     ".cfi_offset %rbp, -16\n"
                     "mov %rsp, %rbp\n"
                     ".cfi_def_cfa_register %rbp\n"
                     "mov %rdx, %rsp\n"
                     "call *%rsi\n"
                     "leave\n"
                     ".cfi_def_cfa %rsp, 8\n"
                     "ret\n");

bool cg_has_wide_vectors(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2");
}
