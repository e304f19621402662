#include "cli/debuginfo/places.h"

#include <dwarf.h>

struct cg_place cg_place_of_address(Dwarf_Die *unit, Dwarf_Addr address) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct cg_place){0};
    return (struct cg_place){dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line};
}

struct cg_place cg_place_of_call(Dwarf_Die *unit, Dwarf_Die *call) {
    struct cg_place place = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        place.file = dwarf_filesrc(files, index, NULL, NULL);
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &place.line);
    }
    return place;
}

void cg_place_path(struct cg_text *path, Dwarf_Die *unit, const char *file) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (file[0] != '/' && folder && folder[0] == '/')
        cg_text_format(path, "%s/", folder);
    cg_text_put(path, file);
}
