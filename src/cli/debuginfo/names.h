/* Function names as a report shows them: ns::Solver<float>::step. There are no parameters, return
 * type or anonymous namespaces, and a long list of template arguments becomes <...>. */
#pragma once

#include "base/text.h"
#include <elfutils/libdw.h>

/* Of a function or an inlined call. Appends nothing if it has no name. */
void cg_name_of_function(struct cg_text *name, Dwarf_Die *function);
/* Of a type that has a name. */
void cg_name_of_type(struct cg_text *name, Dwarf_Die *type);
/* Of a linker name, mangled or not. */
void cg_name_of_symbol(struct cg_text *name, const char *symbol);

/* The whole declaration, with nothing left out. A name that is not mangled stays as it is. */
void cg_name_with_parameters(struct cg_text *name, const char *symbol);
