/* Where variables lie, from the debug-information helper. Thread-safe, malloc-free and usable from
 * a signal handler. Answers last as long as the process; one seen before costs no lock. */
#pragma once

#include "base/compiler.h"

/* The steps of a stack machine. It has no jumps, so a formula's length bounds its time. */
enum cg_operation {
    CG_PUSH_CONSTANT,
    CG_PUSH_CFA,      /* plus the operand */
    CG_PUSH_REGISTER, /* plus the operand */
    CG_PUSH_COPY,     /* of the value `operand` places below the top */
    CG_LOAD,          /* `operand` bytes */
    CG_ADD,
    CG_SUBTRACT,
    CG_MULTIPLY,
    CG_AND,
    CG_XOR,
    CG_SHIFT_LEFT,
    CG_SHIFT_RIGHT,
    CG_SHIFT_RIGHT_SIGNED,
    /* These two occur only in an array's shape, and are gone before a formula runs. */
    CG_PUSH_OBJECT,
    CG_END_FORMULA,
};

struct cg_term {
    uint32_t operation;
    uint32_t dwarf_register;
    int64_t operand;
};

enum {
    CG_MAX_TERMS = 64
};

struct cg_formula {
    const struct cg_term *terms;
    size_t count;
};

/* How sure it is that a slot holds its variable at one instruction, from least to most. Compilers
 * lend a slot to other objects until its variable is first used, even within its scope. */
enum cg_tenure {
    CG_TENURE_HINT, /* the place may be a part of some other object */
    CG_TENURE_OUT_OF_SCOPE,
    CG_TENURE_UNDECLARED, /* in scope, but declared on a later line */
    CG_TENURE_VALUE,      /* gcc follows a variable's value into any object that holds it */
    CG_TENURE_DECLARED,
    CG_TENURE_SOLE, /* the slot cannot have been shared */
};

struct cg_variable_names {
    const char *name, *type, *function; /* each NULL where unknown */
    bool is_pointer;
};

struct cg_slot {
    struct cg_formula address, size;
    enum cg_tenure tenure;
    struct cg_variable_names names;
};

/* The variables of every scope of a physical function, as seen from one instruction. */
struct cg_slots {
    const char *function;
    bool has_exact_scopes; /* the call here was not merged with one of another scope */
    /* The largest object with no known place that the function, or its call here, can name: one
     * that is returned, referred to, or has lost its location. */
    uint64_t unplaced_bytes;
    size_t count;
    struct cg_slot *slots;
};

/* Never NULL: without debug information or the helper, the table is empty. */
const struct cg_slots *cg_symbols_slots(uintptr_t instruction);

/* An object in a module, or the stretch between two. */
struct cg_global {
    uintptr_t start, end;
    bool is_object;
    bool is_constant;
    bool is_open_ended; /* its type ends in a flexible array, or could not be read */
    bool starts_region; /* a linker's label, such as __bss_start, has the same address */
    struct cg_variable_names names;
};

/* NULL outside the modules' data. Without `in_full`, which may read all of the module's debug
 * information, the names and is_open_ended may be missing and the object too short. */
const struct cg_global *cg_symbols_global(uintptr_t address, bool in_full);

/* The variable at that offset of the thread-local storage of the module that holds `in_module`.
 * Its start and end are offsets too. */
bool cg_symbols_thread_local(uintptr_t in_module, size_t offset, struct cg_global *variable);
