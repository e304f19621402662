/* What is known of one loaded module, from its own file and its separate debug file, and the
 * answers about an address in it. */
#pragma once

#include "cli/debuginfo/units.h"
#include "symbols/protocol.h"
#include <gelf.h>

/* One that the module defines, and that has a name. */
struct cg_symbol {
    uint64_t start, size;
    const char *name;
    uint8_t type, binding;
};

/* A variable with a fixed address. */
struct cg_static {
    uint64_t start, size;
    Dwarf_Die variable;
    Dwarf_Die function; /* that declares it; else zeroed */
};

struct cg_statics {
    struct cg_static *all;
    size_t count;
    bool is_filled, is_cut_short;
};

struct cg_object {
    struct cg_object *next;
    uint64_t number;
    /* Any of these may be missing: a file is read only if it matches the loaded module. */
    Elf *elf;
    struct cg_symbol *symbols;
    size_t symbol_count;
    bool is_sanitized, defines_new;
    struct cg_units units;
    struct cg_statics statics;
};

/* Maps the files at the first call for a module, and keeps them. It needs none of the descriptors
 * that it leaves open. */
struct cg_object *cg_object_of(const struct cg_request *request, int process_id);
extern size_t cg_object_count;

/* The linker name of the function that holds the address, or an empty text. A symbol that merely
 * comes before the address does not count: in a stripped file that would be the wrong function. */
const char *cg_object_function(const struct cg_object *object, uint64_t address);

/* False unless the variable has a fixed address. */
bool cg_static_address(Dwarf_Die *variable, Dwarf_Addr *address);
/* Does nothing the second time. Of a huge module, it lists only what can be read in time. */
void cg_statics_fill(struct cg_statics *statics, Dwarf *dwarf);

void cg_answer_frames(struct cg_reply *reply, const struct cg_object *object, uint64_t address);
void cg_answer_slots(struct cg_reply *reply, const struct cg_object *object, uint64_t address);
void cg_answer_global(struct cg_reply *reply, struct cg_object *object, uint64_t address,
                      bool in_full);
void cg_answer_arrays(struct cg_reply *reply, const struct cg_object *object, uint64_t address);
void cg_answer_static_arrays(struct cg_reply *reply, const struct cg_object *object, uint64_t page);
void cg_answer_instruction(struct cg_reply *reply, const struct cg_object *object, uint64_t address,
                           bool is_last_byte);
