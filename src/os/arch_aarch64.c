#include "os/arch.h"

#include "os/os.h"
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>

#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1)

/* Fields of the exception syndrome register. */
enum {
    CLASS_SHIFT = 26,
    CLASS_MASK = 0x3f,
    CLASS_INSTRUCTION_ABORT = 0x20,
    CLASS_DATA_ABORT = 0x24,
    ABORT_BY_WRITE = 1 << 6,
    ABORT_BY_CACHE_MAINTENANCE = 1 << 8
};

CG_ASSEMBLY_FUNCTION("cg_capture_registers",
                     ".globl cg_capture_registers\n.hidden cg_capture_registers",
                     "stp x19, x20, [x0, 19*8]\n"
                     "stp x21, x22, [x0, 21*8]\n"
                     "stp x23, x24, [x0, 23*8]\n"
                     "stp x25, x26, [x0, 25*8]\n"
                     "stp x27, x28, [x0, 27*8]\n"
                     "stp x29, x30, [x0, 29*8]\n"
                     "mov x1, sp\n"
                     "str x1, [x0, 31*8]\n"
                     "ret\n");

/* VG counts the words in an SVE vector. Threads that choose different lengths are not told apart.
 */
uint64_t cg_constant_register(uint64_t dwarf_number) {
    const unsigned vg = 46;
    CG_KEEP_ERRNO;
    int setting = dwarf_number == vg ? prctl(PR_SVE_GET_VL, 0, 0, 0, 0) : -1;
    return setting < 0 ? 0 : (setting & PR_SVE_VL_LEN_MASK) / sizeof(uint64_t);
}

/* sp follows x30 in a context, as it does in DWARF's numbering. */
uintptr_t cg_context_register_slot(uintptr_t context, unsigned dwarf_number) {
    return context + offsetof(ucontext_t, uc_mcontext.regs) + dwarf_number * sizeof(uint64_t);
}

uintptr_t cg_context_pc_slot(uintptr_t context) {
    return context + offsetof(ucontext_t, uc_mcontext.pc);
}

static enum cg_fault_access access_in(uint64_t syndrome) {
    unsigned class = syndrome >> CLASS_SHIFT & CLASS_MASK;
    if (class == CLASS_INSTRUCTION_ABORT)
        return CG_FAULT_READ;
    if (class != CLASS_DATA_ABORT || syndrome & ABORT_BY_CACHE_MAINTENANCE)
        return CG_FAULT_UNKNOWN;
    return syndrome & ABORT_BY_WRITE ? CG_FAULT_WRITE : CG_FAULT_READ;
}

bool cg_context_set_stepping(void *context, bool is_wanted) {
    (void)context;
    (void)is_wanted;
    return false;
}

enum cg_fault_access cg_context_fault_access(const void *context) {
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    struct esr_context record;
    for (size_t at = 0; at + sizeof record <= sizeof machine->__reserved; at += record.head.size) {
        memcpy(&record, machine->__reserved + at, sizeof record);
        if (record.head.magic == ESR_MAGIC)
            return access_in(record.esr);
        if (!record.head.size)
            break;
    }
    return CG_FAULT_UNKNOWN;
}

static bool authenticates_return(uintptr_t pc) {
    const uint32_t autiasp = 0xd50323bf, autibsp = 0xd50323ff, retaa = 0xd65f0bff,
                   retab = 0xd65f0fff;
    uint32_t code = pc % sizeof code == 0 && cg_is_readable(pc) ? *(const uint32_t *)pc : 0;
    return code == autiasp || code == autibsp ||
           ((code == retaa || code == retab) && getauxval(AT_HWCAP) & HWCAP_PACA);
}

/* Processors with FEAT_FPAC, such as Grace, trap as soon as a return address fails its check.
 * Otherwise, a call leaves the link register just past itself, and a return leaves it equal to the
 * target: but for the top byte, which a jump drops, and the bits that a failed check spoils. */
enum cg_bad_return cg_context_bad_return(const void *context, int signal, uintptr_t address,
                                         bool has_address) {
    uintptr_t pc = cg_context_pc(context);
    if (signal == SIGILL)
        return authenticates_return(pc) ? CG_RETURN_AT_PC : CG_RETURN_NOT_TO_BLAME;
    uintptr_t link =
        *(const uintptr_t *)cg_context_register_slot((uintptr_t)context, CG_REGISTER_RETURN);
    bool was_fetch = has_address && !((address ^ pc) & ADDRESS_MASK);
    return was_fetch && !((link ^ pc) & ADDRESS_MASK) && cg_is_readable(cg_context_sp(context))
               ? CG_RETURN_JUST_TAKEN
               : CG_RETURN_NOT_TO_BLAME;
}

static uint32_t code_at(uintptr_t address) {
    return cg_is_readable(address) ? *(const uint32_t *)address : 0;
}

static intptr_t signed_field(uint64_t value, unsigned bits) {
    return (intptr_t)(value << (64 - bits)) >> (64 - bits);
}

/* A bl leads to a stub: perhaps bti c, then adrp x16 and ldr x17, [x16, offset]. */
uintptr_t cg_import_slot_of_call(uintptr_t return_address) {
    const uint32_t bl = 0x94000000, bti_c = 0xd503245f, adrp_x16 = 0x90000010, ldr_x17 = 0xf9400211;
    uint32_t call = code_at(return_address - 4);
    if ((call & 0xfc000000) != bl)
        return 0;
    uintptr_t stub = return_address - 4 + signed_field(call, 26) * 4;
    stub += code_at(stub) == bti_c ? 4 : 0;
    uint32_t page = code_at(stub), load = code_at(stub + 4);
    if ((page & 0x9f00001f) != adrp_x16 || (load & 0xffc003ff) != ldr_x17)
        return 0;
    intptr_t pages = signed_field(page >> 5 << 2 | (page >> 29 & 3), 21);
    return cg_align_down(stub, 4096) + pages * 4096 + (load >> 10 & 0xfff) * sizeof(uintptr_t);
}

CG_ASSEMBLY_FUNCTION("cg_call_on_stack", ".globl cg_call_on_stack\n.hidden cg_call_on_stack",
                     "stp x29, x30, [sp, -16]!\n"
                     ".cfi_def_cfa_offset 16\n"
                     ".cfi_offset 29, -16\n"
                     ".cfi_offset 30, -8\n"
                     "mov x29, sp\n"
                     ".cfi_def_cfa_register 29\n"
                     "mov sp, x2\n"
                     "blr x1\n"
                     "mov sp, x29\n"
                     "ldp x29, x30, [sp], 16\n"
                     ".cfi_def_cfa 31, 0\n"
                     ".cfi_restore 29\n"
                     ".cfi_restore 30\n"
                     "ret\n");

/* NEON is always there, so the plain build uses it. */
bool cg_has_wide_vectors(void) {
    return false;
}
