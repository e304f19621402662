/* The nesting of namespaces, types and functions, which DWARF can only be asked for from the top.
 * Each unit is walked once, when it is first needed. */
#pragma once

#include "cli/debuginfo/units.h"

/* The physical function whose code holds the address. */
bool cg_scope_function_at(const struct cg_units *units, Dwarf_Die *unit, Dwarf_Addr address,
                          Dwarf_Die *function);

/* The call inlined directly into `scope` whose code holds the address. */
bool cg_scope_inlined_at(const struct cg_units *units, Dwarf_Die *scope, Dwarf_Addr address,
                         Dwarf_Die *call);

/* The target of the call in `function` that returns there. Only optimised code records it. */
bool cg_scope_callee(Dwarf_Die *function, Dwarf_Addr return_address, Dwarf_Die *callee);

/* The namespace, type or function in which one of those is declared; false at the top. */
bool cg_scope_around(Dwarf_Die *entry, Dwarf_Die *outer);
