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
    if (depth > MAX_NESTING)
        return;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) {
            add_children(outline, &child, outer, depth + 1);
        } else if (lends_its_name(tag)) {
            outline->scopes = cg_grown(outline->scopes, outline->count, sizeof *outline->scopes);
            outline->scopes[outline->count++] = (struct scope){child, outer};
            add_children(outline, &child, (long)outline->count - 1, depth + 1);
        }
    }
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

struct cg_viewpoint cg_viewpoint_at(const struct cg_units *units, Dwarf_Addr address) {
    struct cg_viewpoint view = {.address = address};
    if (!cg_ranges_find(&units->ranges, address, &view.unit))
        return view;
    /* With -gsplit-dwarf the unit is a skeleton, and its functions are in a .dwo file. */
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(view.unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    struct outline *outline = outline_around(is_split ? &split : &view.unit);
    if (!outline->functions.count) {
        for (size_t i = 0; i < outline->count; i++)
            if (dwarf_tag(&outline->scopes[i].entry) == DW_TAG_subprogram)
                cg_ranges_add(&outline->functions, units, &outline->scopes[i].entry);
        cg_ranges_sort(&outline->functions);
    }
    cg_ranges_find(&outline->functions, address, &view.function);
    return view;
}

static bool find_inlined(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *call, int depth) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) == 1) {
            *call = child;
            return true;
        }
        /* A block may state no range of its own, so each is searched. */
        if (tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
            find_inlined(&child, address, call, depth + 1))
            return true;
    }
    return false;
}

struct cg_place cg_place_in(struct cg_viewpoint *view, Dwarf_Die *function) {
    struct cg_place place = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Files *files;
    if (!function || !function->addr || !find_inlined(function, view->address, &place.call, 0)) {
        Dwarf_Line *row = view->unit.addr ? dwarf_getsrc_die(&view->unit, view->address) : NULL;
        int line = 0;
        dwarf_lineno(row, &line);
        return (struct cg_place){.file = dwarf_linesrc(row, NULL, NULL), .line = line};
    }
    if (dwarf_formudata(dwarf_attr(&place.call, DW_AT_call_file, &attribute), &index) == 0 &&
        dwarf_getsrcfiles(&view->unit, &files, NULL) == 0) {
        place.file = dwarf_filesrc(files, index, NULL, NULL);
        dwarf_formudata(dwarf_attr(&place.call, DW_AT_call_line, &attribute), &place.line);
    }
    return place;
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

bool cg_scope_callee(struct cg_viewpoint *view, Dwarf_Die *callee) {
    Dwarf_Die call;
    Dwarf_Attribute link;
    return find_call(&view->function, view->address + 1, &call, 0) &&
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
