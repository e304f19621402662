#include "cli/debuginfo/calls.h"

#include "cli/debuginfo/formula.h"
#include <dwarf.h>

enum {
    MAX_NESTING = 256
};

/* DWARF 5 gave standard names to what had been GNU's extensions. */
static Dwarf_Attribute *either(Dwarf_Die *entry, unsigned standard, unsigned extension,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(entry, dwarf_hasattr(entry, standard) ? standard : extension, attribute);
}

static bool find_call(Dwarf_Die *scope, Dwarf_Addr return_address, Dwarf_Die *call, int depth) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        Dwarf_Attribute attribute;
        Dwarf_Addr address;
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
            dwarf_formaddr(either(&child, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                           &address) == 0 &&
            address == return_address) {
            *call = child;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < MAX_NESTING && find_call(&child, return_address, call, depth + 1))
            return true;
    }
    return false;
}

uint64_t cg_largest_constant_argument(Dwarf_Die *function, Dwarf_Addr return_address) {
    Dwarf_Die call, argument;
    if (!find_call(function, return_address, &call, 0))
        return 0;
    int64_t largest = 0;
    for (int end = dwarf_child(&call, &argument); !end;
         end = dwarf_siblingof(&argument, &argument)) {
        Dwarf_Attribute value;
        Dwarf_Op *ops;
        size_t length;
        if (!either(&argument, DW_AT_call_value, DW_AT_GNU_call_site_value, &value) ||
            dwarf_getlocation(&value, &ops, &length) != 0)
            continue;
        struct cg_draft draft = {0};
        cg_draft_address(&draft, NULL, ops, length);
        if (cg_draft_is_constant(&draft))
            largest = cg_max(largest, draft.terms[0].operand);
    }
    return largest;
}
