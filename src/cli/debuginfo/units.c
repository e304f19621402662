#include "cli/debuginfo/units.h"

#include "cli/support.h"
#include <gelf.h>
#include <stdlib.h>

struct cg_range {
    Dwarf_Addr start, end; /* first, for cg_rows_up_to */
    Dwarf_Die entry;
};

static Dwarf_Addr start_of_code(Elf *elf) {
    Dwarf_Addr start = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            start = cg_min(start, header.sh_addr);
    return start;
}

void cg_ranges_add(struct cg_ranges *ranges, const struct cg_units *units, Dwarf_Die *entry) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        if (start < units->code_start || start == end)
            continue;
        ranges->all = cg_grown(ranges->all, ranges->count, sizeof *ranges->all);
        ranges->all[ranges->count++] = (struct cg_range){start, end, *entry};
    }
}

/* Several units may claim an inline function; the linker keeps the code of the first. */
static int compare_ranges(const void *first, const void *second) {
    const struct cg_range *one = first, *other = second;
    if (one->start != other->start)
        return one->start < other->start ? -1 : 1;
    return (one->entry.addr < other->entry.addr) - (one->entry.addr > other->entry.addr);
}

void cg_ranges_sort(struct cg_ranges *ranges) {
    if (ranges->count)
        qsort(ranges->all, ranges->count, sizeof *ranges->all, compare_ranges);
}

bool cg_ranges_find(const struct cg_ranges *ranges, Dwarf_Addr address, Dwarf_Die *entry) {
    size_t low = cg_rows_up_to(ranges->all, ranges->count, sizeof *ranges->all, address);
    while (low && ranges->all[low - 1].end <= address)
        low--;
    if (low)
        *entry = ranges->all[low - 1].entry;
    return low;
}

void cg_units_read(struct cg_units *units, Dwarf *dwarf) {
    *units = (struct cg_units){.dwarf = dwarf, .code_start = start_of_code(dwarf_getelf(dwarf))};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            cg_ranges_add(&units->ranges, units, &unit);
    cg_ranges_sort(&units->ranges);
}
