#include "cli/debuginfo/calls.h"

#include "cli/debuginfo/scopes.h"
#include "cli/debuginfo/symbol_table.h"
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

static bool origin_of(Dwarf_Die *call, Dwarf_Die *origin) {
    Dwarf_Attribute link;
    return dwarf_formref_die(either(call, DW_AT_call_origin, DW_AT_abstract_origin, &link), origin);
}

bool cg_function_called(Dwarf_Die *function, Dwarf_Addr return_address, Dwarf_Die *callee) {
    Dwarf_Die call;
    return find_call(function, return_address, &call, 0) && origin_of(&call, callee);
}

/* A function of another unit, or one that is also inlined, has its code under another entry. */
static bool find_body(const struct cg_object *object, Dwarf_Die *function) {
    if (dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges))
        return true;
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    uint64_t address = cg_function_named(object, name ? name : dwarf_diename(function));
    Dwarf_Die unit;
    return address && cg_unit_at(object->units, address, &unit) &&
           cg_scope_function_at(object->units, &unit, address, function);
}

static size_t count_tail_calls(Dwarf_Die *scope, Dwarf_Die *last, int depth) {
    size_t count = 0;
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_hasattr(&child, DW_AT_call_tail_call) ||
            dwarf_hasattr(&child, DW_AT_GNU_tail_call)) {
            *last = child;
            count++;
        } else if (dwarf_tag(&child) != DW_TAG_subprogram && depth < MAX_NESTING) {
            count += count_tail_calls(&child, last, depth + 1);
        }
    }
    return count;
}

bool cg_sole_tail_call_below(const struct cg_object *object, Dwarf_Die *function,
                             Dwarf_Addr return_address, struct cg_tail_call *tail) {
    Dwarf_Die call, callee;
    if (!cg_function_called(function, return_address, &callee) || !find_body(object, &callee) ||
        count_tail_calls(&callee, &call, 0) != 1 || !origin_of(&call, &tail->target) ||
        tail->target.addr == callee.addr)
        return false;
    Dwarf_Attribute attribute;
    if (dwarf_formaddr(dwarf_attr(&call, DW_AT_call_pc, &attribute), &tail->end) == 0)
        return ++tail->end;
    return dwarf_formaddr(either(&call, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                          &tail->end) == 0;
}
