#include "cli/debug_search.h"

#include <stdlib.h>

/* Without a debug link, the standard search guesses names, and would accept a stale file. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found) {
    return (link ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
        module, data, name, base, path, link, checksum, found);
}

Dwfl *cg_debug_search_begin(void) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    unsetenv("DEBUGINFOD_URLS");
    return dwfl_begin(&callbacks);
}
