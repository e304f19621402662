#include "cli/debuginfo/units.h"

#include "cli/support.h"
#include <gelf.h>
#include <stdlib.h>

struct range {
    Dwarf_Addr start, end;
    Dwarf_Off unit;
};

struct cg_units {
    Dwarf *dwarf;
    /* Code that the linker dropped keeps its description, moved to address 0 or thereabouts. */
    Dwarf_Addr code_start;
    struct range *ranges;
    size_t count;
};

static Dwarf_Addr start_of_code(Elf *elf) {
    Dwarf_Addr start = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            start = cg_min(start, header.sh_addr);
    return start;
}

static void add_ranges(struct cg_units *units, Dwarf_Die *unit) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
        if (start < units->code_start)
            continue;
        units->ranges = cg_grown(units->ranges, units->count, sizeof *units->ranges);
        units->ranges[units->count++] = (struct range){start, end, dwarf_dieoffset(unit)};
    }
}

struct cg_units *cg_units_read(Elf *elf) {
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    struct cg_units *units = cg_zeroed(sizeof *units);
    *units = (struct cg_units){.dwarf = dwarf, .code_start = start_of_code(elf)};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            add_ranges(units, &unit);
    if (units->count)
        return units;
    dwarf_end(dwarf);
    free(units);
    return NULL;
}

Dwarf *cg_units_dwarf(const struct cg_units *units) {
    return units->dwarf;
}

/* Several units may claim an inline function; the linker keeps the code of the first. */
bool cg_unit_at(const struct cg_units *units, Dwarf_Addr address, Dwarf_Die *unit) {
    for (const struct range *range = units->ranges; range < units->ranges + units->count; range++)
        if (range->start <= address && address < range->end)
            return dwarf_offdie(units->dwarf, range->unit, unit);
    return false;
}

bool cg_units_entry_covers(const struct cg_units *units, Dwarf_Die *entry, Dwarf_Addr address) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (units->code_start <= start && start <= address && address < end)
            return true;
    return false;
}
