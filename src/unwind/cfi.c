#include "unwind/cfi.h"

#include "os/os.h"
#include "unwind/eh_frame.h"
#include <dwarf.h>
#include <string.h>

enum {
    OPERAND_MASK = 0x3f, /* three instructions carry an operand in their low bits */
    MAX_REMEMBERED = 4   /* compilers nest one deep */
};

/* As a step's CFA. */
struct place {
    enum cg_step_kind kind;
    uint64_t number;
    uint64_t offset, addend; /* two's complement */
};

struct row {
    struct place cfa;
    struct cg_rule rules[CG_REGISTER_COUNT];
};

struct machine {
    const struct cg_frame_entry *entry;
    uintptr_t location, target;
    struct cg_bytes program;
    struct row row, initial;
    struct row remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static void set_rule(struct machine *machine, uint64_t number, enum cg_rule_kind kind,
                     int operand) {
    if (number < CG_REGISTER_COUNT)
        machine->row.rules[number] = (struct cg_rule){number, kind, operand};
}

static void set_stored(struct machine *machine, uint64_t number, enum cg_rule_kind kind,
                       uint64_t offset) {
    const int64_t limit = 1 << (CG_RULE_OPERAND_BITS - 1);
    int64_t words = (int64_t)offset / (int64_t)sizeof(uintptr_t);
    if (offset % sizeof(uintptr_t) == 0 && words >= -limit && words < limit)
        set_rule(machine, number, kind, words);
    else
        set_rule(machine, number, CG_RULE_LOST, 0);
}

static void restore_rule(struct machine *machine, uint64_t number) {
    if (number < CG_REGISTER_COUNT)
        machine->row.rules[number] = machine->initial.rules[number];
}

static uint64_t read_factored(struct machine *machine, bool is_signed) {
    struct cg_bytes *program = &machine->program;
    uint64_t count = is_signed ? (uint64_t)cg_bytes_sleb(program) : cg_bytes_uleb(program);
    return count * (uint64_t)machine->entry->data_factor;
}

static bool skip(struct cg_bytes *bytes, const uint8_t *expected, size_t count) {
    struct cg_bytes rest = *bytes;
    for (size_t i = 0; i < count; i++)
        if (cg_bytes_fixed(&rest, 1) != expected[i])
            return false;
    *bytes = rest;
    return true;
}

/* What an operation pushes, if that is the same in every frame. */
static uint64_t read_constant(struct cg_bytes *bytes, unsigned operation) {
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return operation - DW_OP_lit0;
    if (operation == DW_OP_const1u || operation == DW_OP_const2u)
        return cg_bytes_fixed(bytes, operation == DW_OP_const1u ? 1 : 2);
    if (operation == DW_OP_constu || operation == DW_OP_consts)
        return operation == DW_OP_constu ? cg_bytes_uleb(bytes) : (uint64_t)cg_bytes_sleb(bytes);
    uint64_t value = operation == DW_OP_bregx ? cg_constant_register(cg_bytes_uleb(bytes)) : 0;
    if (!value)
        cg_bytes_fail(bytes);
    return value + cg_bytes_sleb(bytes);
}

/* Sums the terms that the rest of an expression adds to its register. A frame that holds scalable
 * vectors has them, since its size depends on their length. */
static uint64_t read_terms(struct cg_bytes *bytes) {
    uint64_t stack[3] = {0};
    size_t top = 0;
    while (bytes->at < bytes->end) {
        unsigned operation = cg_bytes_fixed(bytes, 1);
        if (operation == DW_OP_plus_uconst) {
            stack[top] += cg_bytes_uleb(bytes);
        } else if (operation == DW_OP_plus && top > 0) {
            top--;
            stack[top] += stack[top + 1];
        } else if (operation == DW_OP_mul && top > 1) {
            top--;
            stack[top] *= stack[top + 1];
        } else if (top + 1 < CG_COUNT(stack)) {
            stack[++top] = read_constant(bytes, operation);
        } else {
            cg_bytes_fail(bytes);
        }
    }
    bytes->failed |= top != 0;
    return stack[0];
}

/* Compilers and linkers write only these: a register plus constants; the word there, plus a
 * constant; and for a PLT, a word more once pc % 16 has passed the entry's push. */
static struct place read_expression(struct machine *machine) {
    static const uint8_t pc_in_entry[] = {DW_OP_breg0 + CG_REGISTER_RETURN, 0, DW_OP_lit15,
                                          DW_OP_and};
    static const uint8_t add_word_if_past[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    struct cg_bytes rest = cg_bytes_take(&machine->program, cg_bytes_uleb(&machine->program));
    struct place place = {CG_STEP_DIRECT, .number = cg_bytes_fixed(&rest, 1) - DW_OP_breg0};
    place.offset = cg_bytes_sleb(&rest);
    if (skip(&rest, &(uint8_t){DW_OP_deref}, 1)) {
        place.kind = CG_STEP_INDIRECT;
        if (skip(&rest, &(uint8_t){DW_OP_plus_uconst}, 1))
            place.addend = cg_bytes_uleb(&rest);
    } else if (skip(&rest, pc_in_entry, sizeof pc_in_entry)) {
        if (machine->target % 16 >= cg_bytes_fixed(&rest, 1) - DW_OP_lit0)
            place.offset += sizeof(uintptr_t);
        rest.failed |= !skip(&rest, add_word_if_past, sizeof add_word_if_past);
    } else {
        place.offset += read_terms(&rest);
    }
    return rest.failed || rest.at < rest.end ? (struct place){.kind = CG_STEP_NONE} : place;
}

/* Runs an instruction whose first operand is the register that it describes. */
static void describe_register(struct machine *machine, unsigned operation) {
    uint64_t number = cg_bytes_uleb(&machine->program);
    set_rule(machine, number, operation == DW_CFA_same_value ? CG_RULE_UNCHANGED : CG_RULE_LOST, 0);
    switch (operation) {
    case DW_CFA_same_value:
    case DW_CFA_undefined:
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_stored(machine, number, CG_RULE_AT_CFA,
                   read_factored(machine, operation == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_restore_extended:
        restore_rule(machine, number);
        break;
    case DW_CFA_register: {
        uint64_t holder = cg_bytes_uleb(&machine->program);
        if (holder < CG_REGISTER_COUNT)
            set_rule(machine, number, CG_RULE_IN_REGISTER, holder);
        break;
    }
    case DW_CFA_expression: {
        struct place address = read_expression(machine);
        const struct place *cfa = &machine->row.cfa;
        if (address.kind != CG_STEP_DIRECT)
            break;
        if (address.number == CG_REGISTER_FP)
            set_stored(machine, number, CG_RULE_AT_FP, address.offset);
        else if (cfa->kind == CG_STEP_DIRECT && address.number == cfa->number)
            set_stored(machine, number, CG_RULE_AT_CFA, address.offset - cfa->offset);
        break;
    }
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_factored(machine, operation == DW_CFA_val_offset_sf);
        break;
    case DW_CFA_val_expression:
        read_expression(machine);
        break;
    default:
        cg_bytes_fail(&machine->program);
    }
}

static void advance(struct machine *machine, uint64_t units) {
    machine->location += units * machine->entry->code_factor;
}

static void execute(struct machine *machine, unsigned operation) {
    struct cg_bytes *program = &machine->program;
    struct place *cfa = &machine->row.cfa;
    unsigned operand = operation & OPERAND_MASK;
    switch (operation == operand ? operation : operation - operand) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* cg_code_address strips every return address */
        break;
    case DW_CFA_GNU_args_size:
        cg_bytes_uleb(program);
        break;
    case DW_CFA_advance_loc:
        advance(machine, operand);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, cg_bytes_fixed(program, (size_t)1 << (operation - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_offset:
        set_stored(machine, operand, CG_RULE_AT_CFA, read_factored(machine, false));
        break;
    case DW_CFA_restore:
        restore_rule(machine, operand);
        break;
    case DW_CFA_remember_state:
        if (machine->remembered_count < MAX_REMEMBERED)
            machine->remembered[machine->remembered_count++] = machine->row;
        else
            cg_bytes_fail(program);
        break;
    case DW_CFA_restore_state:
        if (machine->remembered_count)
            machine->row = machine->remembered[--machine->remembered_count];
        else
            cg_bytes_fail(program);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        cfa->kind = CG_STEP_DIRECT;
        cfa->number = cg_bytes_uleb(program);
        if (operation != DW_CFA_def_cfa_register)
            cfa->offset =
                operation == DW_CFA_def_cfa ? cg_bytes_uleb(program) : read_factored(machine, true);
        break;
    case DW_CFA_def_cfa_offset:
        cfa->offset = cg_bytes_uleb(program);
        break;
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = read_factored(machine, true);
        break;
    case DW_CFA_def_cfa_expression:
        *cfa = read_expression(machine);
        break;
    default:
        describe_register(machine, operation);
    }
}

static bool run(struct machine *machine, struct cg_bytes program) {
    machine->program = program;
    while (machine->program.at < machine->program.end && machine->location <= machine->target)
        execute(machine, cg_bytes_fixed(&machine->program, 1));
    return !machine->program.failed;
}

static bool fits_32_bits(uint64_t value) {
    return (int64_t)value == (int32_t)value;
}

static void condense(const struct row *row, unsigned return_register, struct cg_step *step) {
    const struct place *cfa = &row->cfa;
    if (cfa->kind == CG_STEP_NONE || cfa->number >= CG_REGISTER_COUNT ||
        !fits_32_bits(cfa->offset) || !fits_32_bits(cfa->addend))
        return;
    /* Code that switches stacks, as longjmp does, has a caller whose sp is not the CFA. */
    if (row->rules[CG_REGISTER_SP].kind != CG_RULE_UNCHANGED)
        return;
    step->kind = cfa->kind;
    step->cfa_register = cfa->number;
    step->cfa_offset = (int32_t)cfa->offset;
    step->cfa_addend = (int32_t)cfa->addend;
    step->return_rule = row->rules[return_register];
    if (step->return_rule.kind == CG_RULE_UNCHANGED)
        step->return_rule = (struct cg_rule){0, CG_RULE_IN_REGISTER, return_register};
    for (unsigned number = 0; number < CG_REGISTER_COUNT; number++) {
        struct cg_rule rule = row->rules[number];
        if (!((uint32_t)CG_CALLEE_SAVED >> number & 1) || rule.kind == CG_RULE_UNCHANGED)
            continue;
        step->rules[step->rule_count++] = rule;
        step->has_unusual_rule |= rule.kind != CG_RULE_AT_CFA;
    }
}

static bool is_signal_return(uintptr_t address) {
    static const uint8_t code[] = {CG_SIGNAL_RETURN_CODE};
    return cg_is_readable(address) && cg_is_readable(address + sizeof code - 1) &&
           memcmp((const void *)address, code, sizeof code) == 0;
}

void cg_cfi_step_at(uintptr_t instruction, struct cg_step *step) {
    *step = (struct cg_step){.kind = CG_STEP_NONE};
    struct cg_frame_entry entry;
    if (!cg_eh_frame_find(instruction, &entry)) {
        if (is_signal_return(instruction + 1) || is_signal_return(instruction))
            step->kind = CG_STEP_SIGNAL;
        return;
    }
    step->function = entry.function;
    if (entry.is_signal_frame) {
        step->kind = CG_STEP_SIGNAL;
        return;
    }
    struct machine machine = {.entry = &entry, .location = entry.function, .target = instruction};
    if (entry.return_register >= CG_REGISTER_COUNT || !run(&machine, entry.common_program))
        return;
    machine.initial = machine.row;
    if (run(&machine, entry.program))
        condense(&machine.row, entry.return_register, step);
}
