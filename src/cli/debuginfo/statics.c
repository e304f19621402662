/* Lists the variables with a fixed address in a module's debug information. */
#include "cli/debuginfo/object.h"
#include "cli/debuginfo/types.h"
#include "cli/support.h"
#include "os/os.h"
#include <dwarf.h>

enum {
    MAX_NESTING = 64
};

/* Well within the library's patience. */
static const uint64_t INDEXING_NS = 3000000000;

bool cg_static_address(Dwarf_Die *variable, Dwarf_Addr *address) {
    Dwarf_Attribute location, entry;
    Dwarf_Op *op;
    size_t length;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &op, &length) != 0 || length != 1)
        return false;
    *address = op->number;
    if (op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(&location, op, &entry) == 0 &&
               dwarf_formaddr(&entry, address) == 0;
    return op->atom == DW_OP_addr;
}

static void add_variable(struct cg_statics *statics, Dwarf_Die *variable, Dwarf_Die *function) {
    Dwarf_Addr address;
    Dwarf_Die type;
    /* What the linker dropped is left at address 0. */
    if (!cg_static_address(variable, &address) || !address || !cg_type_of(variable, &type))
        return;
    struct cg_draft size = {0};
    cg_draft_size(&size, NULL, type);
    if (!cg_draft_is_constant(&size))
        return;
    statics->all = cg_grown(statics->all, statics->count, sizeof *statics->all);
    statics->all[statics->count++] =
        (struct cg_static){address, size.terms[0].operand, *variable, *function};
}

/* The members of a COMMON block are left out: a program may treat the block as one array. */
static void add_children(struct cg_statics *statics, Dwarf_Die *parent, Dwarf_Die *function,
                         int depth) {
    Dwarf_Die child;
    if (depth == MAX_NESTING)
        return;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            add_variable(statics, &child, function);
        else if (tag == DW_TAG_subprogram)
            add_children(statics, &child, &child, depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module)
            add_children(statics, &child, function, depth + 1);
    }
}

void cg_statics_fill(struct cg_statics *statics, Dwarf *dwarf) {
    if (statics->is_filled)
        return;
    statics->is_filled = true;
    uint64_t deadline = cg_now_ns() + INDEXING_NS;
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
        statics->is_cut_short = cg_now_ns() >= deadline;
        if (statics->is_cut_short)
            return;
        if (unit.addr)
            add_children(statics, type == DW_UT_skeleton && split.addr ? &split : &unit,
                         &(Dwarf_Die){0}, 0);
    }
}
