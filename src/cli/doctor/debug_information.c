/* What reports can get from a program's debug information, found by reading it as they do. */
#include "cli/debug_search.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/remark.h"
#include "cli/elf_file.h"
#include <dwarf.h>

#define WITHOUT_VARIABLES "a copy that overruns a local is stopped only at the end of its frame. "

struct contents {
    bool has_lines, has_types, lacks_split_unit;
};

/* -g1 and -gline-tables-only describe no type, and so no variable's size. */
static bool has_types(Dwarf_Die *unit) {
    Dwarf_Die entry;
    for (int end = dwarf_child(unit, &entry); !end; end = dwarf_siblingof(&entry, &entry))
        if (dwarf_tag(&entry) == DW_TAG_base_type || dwarf_hasattr(&entry, DW_AT_type))
            return true;
    return false;
}

/* In the file, or in one that its build id or debug link leads to. */
static struct contents contents_of(const char *path) {
    struct contents contents = {0};
    Dwfl *search = cg_debug_search_begin();
    Dwfl_Module *file = search ? dwfl_report_elf(search, path, path, -1, 0, true) : NULL;
    Dwarf *dwarf = dwfl_module_getdwarf(file, &(Dwarf_Addr){0});
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        Dwarf_Die *entries = type == DW_UT_skeleton ? &split : &unit;
        contents.has_lines = contents.has_lines ||
                             dwarf_getsrclines(&unit, &(Dwarf_Lines *){NULL}, &(size_t){0}) == 0;
        contents.lacks_split_unit |= !entries->addr;
        contents.has_types = contents.has_types || (entries->addr && has_types(entries));
    }
    dwfl_end(search);
    return contents;
}

static bool is_compressed_by_zstd(const char *path) {
    enum {
        ZSTD = 2 /* older headers lack ELFCOMPRESS_ZSTD */
    };
    Elf *elf = cg_elf_open(path);
    bool is_any = false;
    GElf_Chdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        is_any |= gelf_getchdr(section, &header) && header.ch_type == ZSTD;
    elf_end(elf);
    return is_any;
}

void cg_doctor_debug_information(const char *path) {
    const struct contents contents = contents_of(path);
    if (!contents.has_lines && is_compressed_by_zstd(path))
        cg_remark(CG_WARNING,
                  "Its debug sections are compressed by zstd, which this libdw cannot read: "
                  "reports will give offsets for lines. Link with --compress-debug-sections=zlib.");
    else if (!contents.has_lines)
        cg_remark(CG_WARNING, "It has no debug information: reports will give offsets for lines, "
                              "and " WITHOUT_VARIABLES "Build with -g, and do not strip.");
    else if (contents.lacks_split_unit)
        cg_remark(CG_WARNING,
                  "It was built with -gsplit-dwarf, and a .dwo file is missing, or only in a .dwp "
                  "that this libdw cannot read: reports will give lines, but " WITHOUT_VARIABLES
                  "Keep the .dwo files, or build without that flag.");
    else if (!contents.has_types)
        cg_remark(
            CG_WARNING,
            "It has line tables only, as from -g1: reports will give lines, but " WITHOUT_VARIABLES
            "Build with -g.");
    else
        cg_remark(CG_FINE, "It has debug information: reports will give lines, and copies will be "
                           "checked against the bounds of variables.");
}
