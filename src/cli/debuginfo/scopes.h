/* The nesting of namespaces, types and functions, which DWARF can only be asked for from the top.
 * Each unit is walked once, when it is first needed. */
#pragma once

#include "cli/debuginfo/units.h"

/* An instruction, its unit and its physical function. Each entry is zeroed where unknown. */
struct cg_viewpoint {
    Dwarf_Addr address;
    Dwarf_Die unit, function;
};

struct cg_viewpoint cg_viewpoint_at(const struct cg_units *units, Dwarf_Addr address);

/* How far one function, physical or inlined, has come. */
struct cg_place {
    const char *file; /* as the line table has it, or NULL */
    Dwarf_Word line;
    Dwarf_Die call; /* the inlined call that is under way there; else zeroed */
};

/* Without a function, it gives the instruction's own line. */
struct cg_place cg_place_in(struct cg_viewpoint *view, Dwarf_Die *function);

/* The target of the call that the instruction ends. Only optimised code records it. */
bool cg_scope_callee(struct cg_viewpoint *view, Dwarf_Die *callee);

/* The namespace, type or function in which one of those is declared; false at the top. */
bool cg_scope_around(Dwarf_Die *entry, Dwarf_Die *outer);
