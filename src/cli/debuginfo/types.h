/* The sizes and readable names of variables' types. */
#pragma once

#include "cli/debuginfo/formula.h"
#include "symbols/protocol.h"

/* Follows an entry's DW_AT_type. `type` may be the entry itself. */
bool cg_type_of(Dwarf_Die *entry, Dwarf_Die *type);
/* The tag under any typedefs and qualifiers. */
int cg_type_kind(Dwarf_Die type);
/* Whether it ends in an array of no stated length, which an initialiser may have filled. */
bool cg_type_is_open_ended(Dwarf_Die type);

/* `view` may be NULL where the size cannot depend on a frame. */
void cg_draft_size(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Die type);

/* Adds to the reply a variable's name, its type such as int[10], and its function, whose entry may
 * be zeroed. */
struct cg_variable_names cg_add_variable_names(struct cg_reply *reply, Dwarf_Die *variable,
                                               Dwarf_Die *function);
