#include "unwind/cfi.h"

#include "unwind/cfi_expression.h"
#include <dwarf.h>

enum {
    OPERAND_MASK = 0x3f, /* three instructions carry an operand in their low bits */
    MAX_REMEMBERED = 4   /* compilers nest one deep */
};

struct row {
    struct cg_cfi_formula cfa;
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

static struct cg_cfi_formula read_expression(struct machine *machine) {
    size_t length = cg_bytes_uleb(&machine->program);
    return cg_cfi_simplify(cg_bytes_take(&machine->program, length), machine->target);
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
        struct cg_cfi_formula address = read_expression(machine);
        if (address.kind == CG_FORMULA_DIRECT && address.number == CG_REGISTER_FP)
            set_stored(machine, number, CG_RULE_AT_FP, address.offset);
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
    struct cg_cfi_formula *cfa = &machine->row.cfa;
    unsigned operand = operation & OPERAND_MASK;
    switch (operation == operand ? operation : operation - operand) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* authentication bits are stripped from every return
                                            address */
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
        cfa->kind = CG_FORMULA_DIRECT;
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
    const struct cg_cfi_formula *cfa = &row->cfa;
    if ((cfa->kind != CG_FORMULA_DIRECT && cfa->kind != CG_FORMULA_INDIRECT) ||
        cfa->number >= CG_REGISTER_COUNT || !fits_32_bits(cfa->offset) ||
        !fits_32_bits(cfa->addend))
        return;
    /* Code that switches stacks, as longjmp does, has a caller whose sp is not the CFA. */
    if (row->rules[CG_REGISTER_SP].kind != CG_RULE_UNCHANGED)
        return;
    step->kind = cfa->kind == CG_FORMULA_DIRECT ? CG_STEP_DIRECT : CG_STEP_INDIRECT;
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

void cg_cfi_step_at(uintptr_t instruction, struct cg_step *step) {
    *step = (struct cg_step){.kind = CG_STEP_NONE};
    struct cg_frame_entry entry;
    if (!cg_eh_frame_find(instruction, &entry)) {
        if (cg_is_signal_return(instruction + 1) || cg_is_signal_return(instruction))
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
