/* Function names as a report shows them: ns::Solver<float>::step. There are no parameters, return
 * type or anonymous namespaces, and a long list of template arguments becomes <...>. */
#pragma once

#include "base/text.h"
#include <elfutils/libdw.h>

/* These three give a text that lasts until the next call of one of them. */
/* Of a function or an inlined call; empty if it has no name, or the entry is zeroed. */
const char *cg_name_of_function(Dwarf_Die *function);
/* Of a linker name, mangled or not. */
const char *cg_name_of_symbol(const char *symbol);
/* The whole declaration, with nothing left out. A name that is not mangled stays as it is. */
const char *cg_name_with_parameters(const char *symbol);

/* Appends the qualified name of an entry that has one, such as a type. */
void cg_name_of_entry(struct cg_text *name, Dwarf_Die *entry);
