/* Capstone's own word on what is read and written is often wrong before version 5. In Intel's
 * syntax the first operand is the one written, with few exceptions, so those are listed here. */
#include "cli/debuginfo/decoder.h"

#include <capstone.h>
#include <elf.h>
#include <fnmatch.h>
#include <string.h>

enum {
    VECTOR_BYTES = 16,
    NO_REGISTER = -1
};

/* Patterns of instructions' names. */
static const char only_reads_first[] =
    "@(cmp|cmps?|test|bt|push|?(l)call|?(l)jmp|mul|?(i)div|ver[rw]|?(v)ldmxcsr|?rstor*|prefetch*|"
    "clflush*|clwb|scas?|f!(st*|ist*|bstp|nst*|?save*))";
static const char writes_second_too[] = "@(xchg|xadd|mulx)";
static const char touches_nothing[] = "@(lea|nop|ud[01]|ud2b)";
static const char has_no_plain_size[] = "@(*save*|*rstor*|f*env)";
static const char is_no_element[] = "@(prefetch*|clflush*|clwb|*maskmov*|*gather*|*scatter*)";
static const char faults_despite_mask[] = "?(v)maskmov?(d)q?(u)";
static const char plain_loads[] = "mov?(abs|zx|sx|sxd)";

/* In the order of their DWARF numbers. */
static const x86_reg general_registers[][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

static csh capstone;

static bool is_named(const cs_insn *decoded, const char *pattern) {
    return fnmatch(pattern, cs_insn_name(capstone, decoded->id), FNM_EXTMATCH) == 0;
}

static int8_t number_of(unsigned part) {
    for (size_t number = 0; part && number < CG_COUNT(general_registers); number++)
        for (size_t i = 0; i < CG_COUNT(*general_registers); i++)
            if (general_registers[number][i] == part)
                return (int8_t)number;
    return NO_REGISTER;
}

static bool is_high_byte(x86_reg part) {
    return part == X86_REG_AH || part == X86_REG_BH || part == X86_REG_CH || part == X86_REG_DH;
}

static bool is_absent_or_whole(x86_reg part) {
    return !part || (number_of(part) >= 0 && general_registers[number_of(part)][0] == part);
}

/* movsd and cmpsd also name SSE instructions, which have a vector register. */
static bool is_string(const cs_insn *decoded) {
    return is_named(decoded, "@(movs|cmps|stos|lods|scas|ins|outs)[bwdq]") &&
           !strstr(decoded->op_str, "xmm");
}

static bool writes_operand(const cs_insn *decoded, size_t position) {
    if (position > 0)
        return position == 1 && is_named(decoded, writes_second_too);
    return !is_named(decoded, only_reads_first) &&
           !(decoded->id == X86_INS_IMUL && decoded->detail->x86.op_count == 1);
}

static bool overwrites(const cs_insn *decoded, int8_t number) {
    const cs_detail *detail = decoded->detail;
    bool does = number == number_of(X86_REG_RAX) && is_named(decoded, "cmpxchg*");
    for (size_t i = 0; i < detail->regs_write_count; i++)
        does |= number_of(detail->regs_write[i]) == number;
    for (size_t i = 0; i < detail->x86.op_count; i++)
        does |= detail->x86.operands[i].type == X86_OP_REG &&
                number_of(detail->x86.operands[i].reg) == number && writes_operand(decoded, i);
    return does && number != NO_REGISTER;
}

static uint8_t bytes_of(const cs_insn *decoded, const cs_x86_op *operand) {
    /* Capstone gives the register's size for some of these. */
    if (is_named(decoded, "?(v)?(u)comiss"))
        return sizeof(float);
    if (is_named(decoded, "?(v)?(u)comisd"))
        return sizeof(double);
    if (decoded->id == X86_INS_FNSTSW)
        return sizeof(uint16_t);
    return is_named(decoded, has_no_plain_size) ? 0 : operand->size;
}

static void describe_address(const cs_insn *decoded, const x86_op_mem *memory,
                             struct cg_instruction *result) {
    const cs_x86 *x86 = &decoded->detail->x86;
    bool adds_bit_offset = is_named(decoded, "bt?([crs])") && x86->operands[1].type == X86_OP_REG;
    result->base = number_of(memory->base);
    result->index = number_of(memory->index);
    result->scale = (uint8_t)memory->scale;
    result->displacement = memory->disp;
    result->has_address = is_absent_or_whole(memory->base) && is_absent_or_whole(memory->index) &&
                          memory->segment != X86_REG_FS && memory->segment != X86_REG_GS &&
                          !is_string(decoded) && !adds_bit_offset &&
                          !is_named(decoded, "*@(gather|scatter)*");
    result->changes_address =
        overwrites(decoded, result->base) || overwrites(decoded, result->index);
}

static void describe_access(const cs_insn *decoded, size_t position,
                            struct cg_instruction *result) {
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *first = &x86->operands[0];
    result->bytes = bytes_of(decoded, &x86->operands[position]);
    result->writes = writes_operand(decoded, position);
    result->is_scalar = result->bytes && result->bytes < VECTOR_BYTES && !is_string(decoded) &&
                        !is_named(decoded, is_no_element) && !strstr(decoded->op_str, "{k");
    result->repeats = is_string(decoded) &&
                      (x86->prefix[0] == X86_PREFIX_REP || x86->prefix[0] == X86_PREFIX_REPNE);
    if (is_named(decoded, plain_loads) && first->type == X86_OP_REG && !is_high_byte(first->reg))
        result->loads_into = number_of(first->reg);
    describe_address(decoded, &x86->operands[position].mem, result);
}

bool cg_decode(unsigned machine, const uint8_t *code, size_t bytes,
               struct cg_instruction *instruction) {
    if (!capstone && cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) == CS_ERR_OK)
        cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *decoded;
    if (machine != EM_X86_64 || !cs_disasm(capstone, code, bytes, 0, 1, &decoded))
        return false;
    *instruction = (struct cg_instruction){.length = (uint8_t)decoded->size,
                                           .may_fault_idly = is_named(decoded, faults_despite_mask),
                                           .base = NO_REGISTER,
                                           .index = NO_REGISTER,
                                           .loads_into = NO_REGISTER};
    const cs_x86 *x86 = &decoded->detail->x86;
    size_t position = 0;
    while (position < x86->op_count && x86->operands[position].type != X86_OP_MEM)
        position++;
    if (position < x86->op_count && !is_named(decoded, touches_nothing))
        describe_access(decoded, position, instruction);
    cs_free(decoded, 1);
    return true;
}
