/* A DWARF location, translated by the helper and run by the library, either fails or gives what a
 * plain interpreter gives. Each two bytes of the input are an operation and its operand. */
#include "canary/bounds_formula.h"
#include "cli/debuginfo/formula.h"
#include "target.h"
#include <dwarf.h>
#include <string.h>

enum {
    MAX_OPERATIONS = 4 * CG_MAX_TERMS,
    FRAME_WORDS = 16,
    WORD_BITS = 64
};

static uint64_t memory[FRAME_WORDS];
static struct cg_cursor frame;

struct machine {
    uint64_t values[MAX_OPERATIONS];
    size_t count;
};

/* Nothing outside the frame may be read. */
bool __wrap_cg_is_readable(uintptr_t address) {
    (void)address;
    return false;
}

static void make_frame(void) {
    frame.sp = (uintptr_t)memory;
    frame.cfa = frame.sp + sizeof memory;
    for (size_t i = 0; i < FRAME_WORDS; i++)
        memory[i] = i % 2 ? frame.sp + i : i;
    for (size_t i = 0; i < CG_REGISTER_COUNT; i++)
        frame.registers[i] = frame.sp + i;
    frame.known = UINT32_MAX;
}

static uint64_t pop(struct machine *machine) {
    HOLDS(machine->count);
    return machine->values[--machine->count];
}

static uint64_t load(uint64_t address, size_t bytes) {
    uint64_t value = 0;
    HOLDS(bytes <= sizeof value && address >= frame.sp && address <= frame.cfa - bytes);
    memcpy(&value, (const void *)address, bytes);
    return value;
}

static uint64_t combined(unsigned atom, uint64_t left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_xor:
        return left ^ right;
    default:
        HOLDS(right < WORD_BITS && atom >= DW_OP_shl && atom <= DW_OP_shra);
        if (atom == DW_OP_shra)
            return (int64_t)left >> right;
        return atom == DW_OP_shl ? left << right : left >> right;
    }
}

static uint64_t result_of(struct machine *machine, const Dwarf_Op *op) {
    unsigned atom = op->atom;
    uintptr_t value = 0;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return atom - DW_OP_lit0;
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return op->number;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        HOLDS(cg_unwind_register(&frame, atom - DW_OP_breg0, &value));
        return value + op->number;
    }
    switch (atom) {
    case DW_OP_call_frame_cfa:
        return frame.cfa;
    case DW_OP_dup:
    case DW_OP_over:
        HOLDS(machine->count > (atom == DW_OP_over));
        return machine->values[machine->count - 1 - (atom == DW_OP_over)];
    case DW_OP_plus_uconst:
        return pop(machine) + op->number;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_deref:
        return load(pop(machine), sizeof value);
    case DW_OP_deref_size:
        return load(pop(machine), op->number);
    default:
        value = pop(machine);
        return combined(atom, pop(machine), value);
    }
}

static uint64_t interpret(const Dwarf_Op *ops, size_t length) {
    struct machine machine = {0};
    for (size_t i = 0; i < length; i++) {
        uint64_t result = result_of(&machine, &ops[i]);
        machine.values[machine.count++] = result;
    }
    return pop(&machine);
}

static void check_location(const uint8_t *bytes, size_t length) {
    Dwarf_Op ops[MAX_OPERATIONS];
    for (size_t i = 0; i < length; i++)
        ops[i] = (Dwarf_Op){.atom = bytes[2 * i], .number = (Dwarf_Word)(int8_t)bytes[2 * i + 1]};
    struct cg_draft draft = {0};
    cg_draft_address(&draft, NULL, ops, length);
    HOLDS(draft.count <= CG_MAX_TERMS);
    uintptr_t value;
    if (!draft.failed &&
        cg_formula_value(&(struct cg_formula){draft.terms, draft.count}, &frame, &value))
        HOLDS(value == interpret(ops, length));
}

/* A damaged reply can hold terms that the helper would never write. */
static void check_raw_terms(const uint8_t *bytes, size_t count) {
    struct cg_term terms[CG_MAX_TERMS];
    size_t length = cg_min(count / sizeof *terms, CG_MAX_TERMS);
    memcpy(terms, bytes, length * sizeof *terms);
    uintptr_t value;
    if (cg_formula_run(&(struct cg_formula){terms, length}, &frame, &value))
        HOLDS(length && terms[0].operation < CG_PUSH_COPY);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    make_frame();
    check_location(bytes, cg_min(count / 2, MAX_OPERATIONS));
    check_raw_terms(bytes, count);
    return 0;
}
