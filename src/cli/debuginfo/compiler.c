#include "cli/debuginfo/compiler.h"

#include "base/text.h"
#include <dwarf.h>
#include <string.h>

enum {
    GCC_LEAST_SHARED_BYTES = 32,
    FIRST_VERSION_WITH_CALLS = 4
};

static struct cg_compiler from_gcc_flags(const char *producer) {
    char level = '0';
    for (const char *flag = producer; (flag = strstr(flag, " -O")); flag++)
        level = flag[strlen(" -O")];
    if (!strstr(producer, " -") || strstr(producer, "GIMPLE"))
        return (struct cg_compiler){.is_gcc = true, .is_optimised = true};
    bool is_mild = strchr("01g ", level);
    bool merges_calls =
        !is_mild || strstr(producer, "-fcrossjumping") || strstr(producer, "-ftree-tail-merge");
    /* These put every variable through the pass that shares slots, even at -O0. */
    bool sorts_all = strstr(producer, "-fstack-protector") || strstr(producer, "-fsanitize");
    return (struct cg_compiler){true, level != '0', !merges_calls, is_mild && !sorts_all,
                                level == '0' && !sorts_all ? GCC_LEAST_SHARED_BYTES : 0};
}

/* clang records no flags, but lists a function's calls only when it optimises. */
static struct cg_compiler from_clang_function(Dwarf_Die *function, Dwarf_Half version) {
    bool is_optimised = version < FIRST_VERSION_WITH_CALLS ||
                        dwarf_hasattr(function, DW_AT_call_all_calls) ||
                        dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
    return (struct cg_compiler){false, is_optimised, true, false, is_optimised ? 0 : UINT64_MAX};
}

struct cg_compiler cg_compiler_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    /* After link-time optimisation, the origin's unit has the flags that the function kept. */
    Dwarf_Die unit, origin = *function;
    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);
    Dwarf_Half version = 0;
    const char *producer =
        dwarf_cu_info(origin.cu, &version, NULL, &unit, NULL, NULL, NULL, NULL) == 0
            ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
            : NULL;
    if (producer && cg_starts_with(producer, "GNU"))
        return from_gcc_flags(producer);
    if (producer && strstr(producer, "clang"))
        return from_clang_function(function, version);
    return (struct cg_compiler){.is_optimised = true};
}
