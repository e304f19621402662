#include "cli/debuginfo/scopes.h"

#include "cli/support.h"
#include <dwarf.h>
#include <stdlib.h>

enum {
    MAX_NESTING = 256,
    AT_THE_TOP = -1
};

struct scope {
    Dwarf_Die entry;
    long outer; /* an index */
};

/* The scopes are in the order of their entries. */
struct outline {
    struct outline *next;
    Dwarf_CU *unit;
    struct scope *scopes;
    size_t count;
    struct cg_ranges functions;
};

static struct outline *outlines;

static bool lends_its_name(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void add_children(struct outline *outline, Dwarf_Die *parent, long outer, int depth) {
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) {
            add_children(outline, &child, outer, depth + 1);
        } else if (lends_its_name(tag)) {
            outline->scopes = cg_grown(outline->scopes, outline->count, sizeof *outline->scopes);
            outline->scopes[outline->count++] = (struct scope){child, outer};
            add_children(outline, &child, (long)outline->count - 1, depth + 1);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static struct outline *outline_around(Dwarf_Die *entry) {
    for (struct outline *outline = outlines; outline; outline = outline->next)
        if (outline->unit == entry->cu)
            return outline;
    struct outline *outline = cg_zeroed(sizeof *outline);
    *outline = (struct outline){.next = outlines, .unit = entry->cu};
    outlines = outline;
    Dwarf_Die unit;
    if (dwarf_diecu(entry, &unit, NULL, NULL))
        add_children(outline, &unit, AT_THE_TOP, 0);
    return outline;
}

bool cg_scope_function_at(const struct cg_units *units, Dwarf_Die *unit, Dwarf_Addr address,
                          Dwarf_Die *function) {
    /* With -gsplit-dwarf the unit is a skeleton, and its functions are in a .dwo file. */
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        unit = &split;

    struct outline *outline = outline_around(unit);
    if (!outline->functions.count) {
        for (size_t i = 0; i < outline->count; i++)
            if (dwarf_tag(&outline->scopes[i].entry) == DW_TAG_subprogram)
                cg_ranges_add(&outline->functions, units, &outline->scopes[i].entry);
        cg_ranges_sort(&outline->functions);
    }
    return cg_ranges_find(&outline->functions, address, function);
}

static bool find_inlined(const struct cg_units *units, Dwarf_Die *scope, Dwarf_Addr address,
                         Dwarf_Die *call, int depth) {
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && cg_units_entry_covers(units, &child, address)) {
            *call = child;
            return true;
        }
        /* A block may state no range of its own, so each is searched. */
        if (tag == DW_TAG_lexical_block && find_inlined(units, &child, address, call, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

bool cg_scope_inlined_at(const struct cg_units *units, Dwarf_Die *scope, Dwarf_Addr address,
                         Dwarf_Die *call) {
    return find_inlined(units, scope, address, call, 0);
}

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

bool cg_scope_callee(Dwarf_Die *function, Dwarf_Addr return_address, Dwarf_Die *callee) {
    Dwarf_Die call;
    Dwarf_Attribute link;
    return find_call(function, return_address, &call, 0) &&
           dwarf_formref_die(either(&call, DW_AT_call_origin, DW_AT_abstract_origin, &link),
                             callee);
}

static int compare_with_scope(const void *entry, const void *scope) {
    uintptr_t wanted = (uintptr_t)((const Dwarf_Die *)entry)->addr;
    uintptr_t found = (uintptr_t)((const struct scope *)scope)->entry.addr;
    return (wanted > found) - (wanted < found);
}

bool cg_scope_around(Dwarf_Die *entry, Dwarf_Die *outer) {
    const struct outline *outline = outline_around(entry);
    if (!outline->count)
        return false;
    const struct scope *scope =
        bsearch(entry, outline->scopes, outline->count, sizeof *scope, compare_with_scope);
    if (!scope || scope->outer == AT_THE_TOP)
        return false;
    *outer = outline->scopes[scope->outer].entry;
    return true;
}
