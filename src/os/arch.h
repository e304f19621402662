/* All that depends on the processor. Each processor's own header supplies:
 *
 *   CG_REGISTER_COUNT, _SP, _FP, _RETURN   DWARF numbers; _RETURN holds the return address
 *   CG_CALLEE_SAVED, CG_CALLEE_SAVED_COUNT a bit for each register that outlives a call
 *   CG_CALL_PUSH_BYTES                     what a call instruction puts on the stack
 *   CG_CAN_STEP                            whether a process can step itself by one instruction
 *   CG_SIGNAL_CONTEXT_OFFSET               from a returning handler's sp to its ucontext_t
 *   CG_SIGNAL_RETURN_CODE                  the bytes of the kernel's return from a handler
 *   uintptr_t cg_code_address(uintptr_t)   a return address without its authentication bits
 *   uintptr_t cg_untagged(uintptr_t)       an address without the bits that loads and stores ignore
 *
 * and the bodies of the assembly functions below. */
#pragma once

#include "base/compiler.h"

#if defined(__x86_64__)
#include "os/arch_x86_64.h"
#elif defined(__aarch64__)
#include "os/arch_aarch64.h"
#else
#error "cuguard supports x86-64 and AArch64"
#endif

#define CG_ASSEMBLY_FUNCTION(name, binding, body)                                                  \
    __asm__(".pushsection .text\n" binding "\n.type " name ", %function\n.p2align 4\n" name ":\n"  \
            ".cfi_startproc\n" CG_LANDING_PAD body ".cfi_endproc\n"                                \
            ".size " name ", . - " name "\n.popsection\n")

/* Exports `name`, of two pointer arguments. It calls `CG_HIDDEN void *router(void *, const void *)`
 * and jumps to the result, which sees the original arguments and return address. */
#define CG_DEFINE_ROUTED_JUMP(name, router)                                                        \
    CG_ASSEMBLY_FUNCTION(#name, ".globl " #name, CG_ROUTED_JUMP_BODY(#router))

/* Defines a weak, hidden `name` that jumps to the external function `target`. */
#define CG_DEFINE_WEAK_HIDDEN_JUMP(name, target)                                                   \
    CG_ASSEMBLY_FUNCTION(#name, ".weak " #name "\n.hidden " #name, CG_JUMP_BODY(#target))

/* Stores the callee-saved registers, sp and the return address, by DWARF number, as they will be
 * when this call has returned. */
CG_HIDDEN void cg_capture_registers(uintptr_t registers[CG_REGISTER_COUNT]);

/* The value of a DWARF register that no frame changes, such as the length of a vector; or 0. */
uint64_t cg_constant_register(uint64_t dwarf_number);

/* A context is a signal handler's third argument. These two only compute an address in it. */
uintptr_t cg_context_pc_slot(uintptr_t context);
uintptr_t cg_context_register_slot(uintptr_t context, unsigned dwarf_number);

static inline uintptr_t cg_context_pc(const void *context) {
    return *(const uintptr_t *)cg_context_pc_slot((uintptr_t)context);
}
static inline uintptr_t cg_context_sp(const void *context) {
    return *(const uintptr_t *)cg_context_register_slot((uintptr_t)context, CG_REGISTER_SP);
}

/* Whether SIGTRAP is to follow the next instruction. Returns what held before. */
bool cg_context_set_stepping(void *context, bool is_wanted);

enum cg_fault_access {
    CG_FAULT_UNKNOWN,
    CG_FAULT_READ, /* or the fetch of an instruction */
    CG_FAULT_WRITE
};

/* For SIGSEGV and SIGBUS raised by the processor. */
enum cg_fault_access cg_context_fault_access(const void *context);

enum cg_bad_return {
    CG_RETURN_NOT_TO_BLAME,
    CG_RETURN_AT_PC,     /* the return instruction itself faulted */
    CG_RETURN_JUST_TAKEN /* the fetch at its target faulted; or that of a call or jump, by chance */
};

/* For any signal raised by the processor. */
enum cg_bad_return cg_context_bad_return(const void *context, int signal, uintptr_t address,
                                         bool has_address);

/* Where the call that returns here finds its function, if it names one of another module: a word
 * of the global offset table. 0 for any other call. */
uintptr_t cg_import_slot_of_call(uintptr_t return_address);

/* Calls the function with its stack pointer at `top`, which is aligned to 16. */
CG_HIDDEN void cg_call_on_stack(const void *argument, void (*function)(const void *), void *top);

/* Whether code built with wide_vector_arguments can run. Works before any constructor. */
bool cg_has_wide_vectors(void);
