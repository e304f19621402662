/* The object at an address in a module's data. */
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/object.h"
#include "cli/debuginfo/types.h"
#include <string.h>

enum {
    SMALLEST_PAGE = 4096
};

struct search {
    uint64_t address;
    /* The largest object that holds the address; until there is one, the gap around it. */
    struct cg_global found;
    const char *symbol;
    bool is_cut_short;
    struct cg_static *described;
};

/* Objects in a section of the program's own naming are often laid out to be read as one array. */
static bool holds_separate_objects(const char *section) {
    static const char *const usual[] = {".data",  ".bss",  ".rodata",  ".data.rel.ro",
                                        ".ldata", ".lbss", ".lrodata", ".dynbss"};
    for (size_t i = 0; section && i < CG_COUNT(usual); i++)
        if (strcmp(section, usual[i]) == 0)
            return true;
    return false;
}

/* Returns its name, or NULL. */
static const char *enter_section(struct search *search, Elf *elf) {
    size_t names;
    GElf_Shdr header;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_flags & SHF_TLS || search->address - header.sh_addr >= header.sh_size)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        search->found.start = header.sh_addr;
        search->found.end = header.sh_addr + header.sh_size;
        search->found.is_constant = !(header.sh_flags & SHF_WRITE) || !name ||
                                    !holds_separate_objects(name) || strstr(name, ".rel.ro");
        return name;
    }
    return NULL;
}

/* Returns whether the object is now the one found. */
static bool consider(struct search *search, uint64_t start, uint64_t size) {
    struct cg_global *found = &search->found;
    if (search->address - start < size) {
        if (found->is_object && size <= found->end - found->start)
            return false;
        found->is_object = true;
        found->start = start;
        found->end = start + size;
        return true;
    }
    if (!found->is_object && size && start > search->address)
        found->end = cg_min(found->end, start);
    else if (!found->is_object && size)
        found->start = cg_max(found->start, start + size);
    return false;
}

static void search_symbols(struct search *search, const struct cg_object *object) {
    const struct cg_symbol *all = object->symbols;
    for (size_t i = 0; i < object->symbol_count; i++)
        if (all[i].type == STT_OBJECT && consider(search, all[i].start, all[i].size))
            search->symbol = all[i].name;

    /* The end of one region may be where an unrelated object starts. */
    for (size_t i = 0; search->found.is_object && i < object->symbol_count; i++)
        search->found.starts_region |=
            all[i].type == STT_NOTYPE && all[i].start == search->found.start &&
            all[i].name[0] != '$' && !cg_ends_with(all[i].name, "_end") &&
            !strstr(all[i].name, "edata");
}

static void search_thread_locals(struct search *search, const struct cg_object *object) {
    const struct cg_symbol *all = object->symbols;
    search->found =
        (struct cg_global){.start = CG_THREAD_LOCAL_BASE, .end = 2 * CG_THREAD_LOCAL_BASE};
    for (size_t i = 0; i < object->symbol_count; i++)
        if (all[i].type == STT_TLS &&
            consider(search, CG_THREAD_LOCAL_BASE + all[i].start, all[i].size))
            search->symbol = all[i].name;
}

static void search_statics(struct search *search, struct cg_object *object) {
    cg_statics_fill(&object->statics, object->units.dwarf);
    struct cg_static *statics = object->statics.all;
    size_t count = object->statics.count;
    search->is_cut_short = object->statics.is_cut_short;
    for (size_t i = 0; i < count; i++)
        consider(search, statics[i].start, statics[i].size);
    for (size_t i = 0; i < count && search->found.is_object; i++)
        if (statics[i].start == search->found.start &&
            (!search->described || statics[i].size > search->described->size))
            search->described = &statics[i];
}

/* Under AddressSanitizer, clang counts the red zone into a symbol's size. */
static void drop_red_zone(struct search *search) {
    const struct cg_static *described = search->described;
    if (described && search->address - described->start < described->size)
        search->found.end = described->start + described->size;
}

static bool is_open_ended(const struct search *search) {
    if (!search->described)
        return search->is_cut_short;
    Dwarf_Die type = search->described->variable;
    /* A symbol larger than the type has counted the array in. */
    return search->described->size == search->found.end - search->found.start &&
           cg_type_of(&type, &type) && cg_type_is_open_ended(type);
}

void cg_answer_global(struct cg_reply *reply, struct cg_object *object, uint64_t address,
                      bool in_full) {
    struct search search = {address, .found = {address, address + 1, .is_constant = true},
                            .symbol = ""};
    struct cg_global *found = &search.found;
    if (!object->elf) {
        found->start = cg_align_down(address, SMALLEST_PAGE);
        found->end = found->start + SMALLEST_PAGE;
    }
    if (address >= CG_THREAD_LOCAL_BASE) {
        search_thread_locals(&search, object);
    } else if (holds_separate_objects(enter_section(&search, object->elf))) {
        search_symbols(&search, object);
        if (in_full || (!found->is_object && !found->is_constant))
            search_statics(&search, object);
        if (object->is_sanitized)
            drop_red_zone(&search);
    }
    found->is_open_ended = is_open_ended(&search);
    struct cg_static *described = search.described;
    if (described)
        found->names = cg_add_variable_names(reply, &described->variable, &described->function);
    else
        found->names.name =
            cg_reply_add_text(reply, cg_name_of_symbol(search.symbol), CG_SHORT_NAME_BYTES);
    reply->answer.global = *found;
}
