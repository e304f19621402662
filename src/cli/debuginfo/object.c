#include "cli/debuginfo/object.h"

#include "cli/debug_search.h"
#include "cli/support.h"
#include "os/mapping.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static struct cg_object *objects;
size_t cg_object_count;

static bool has_build_id(Dwfl_Module *file, const struct cg_subject *module) {
    const unsigned char *id;
    GElf_Addr unused;
    int bytes = dwfl_module_build_id(file, &id, &unused);
    if (bytes <= 0)
        return module->build_id_bytes == 0;
    return cg_min(bytes, CG_BUILD_ID_BYTES) == module->build_id_bytes &&
           memcmp(id, module->build_id, module->build_id_bytes) == 0;
}

/* A debug link is followed from `path`. */
static Dwfl_Module *open_matching(const char *source, const char *path,
                                  const struct cg_subject *module) {
    int descriptor = open(source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Dwfl *search = descriptor >= 0 ? cg_debug_search_begin() : NULL;
    Dwfl_Module *file = search ? dwfl_report_elf(search, path, path, descriptor, 0, true) : NULL;
    if (file && has_build_id(file, module))
        return file;
    dwfl_end(search);
    return NULL;
}

static Dwfl_Module *open_module(const struct cg_subject *module, const char *mapped_path,
                                int process_id) {
    /* A file that took the place of the loaded one will do, if a build id proves it the same. */
    size_t length = strlen(mapped_path);
    if (module->build_id_bytes && cg_ends_with(mapped_path, CG_DELETED_MARK))
        length -= strlen(CG_DELETED_MARK);
    char *path = cg_formatted("%.*s", (int)length, mapped_path);
    char *executable = cg_formatted("/proc/%d/exe", process_id);
    Dwfl_Module *file = module->is_executable ? open_matching(executable, path, module) : NULL;
    if (!file)
        file = open_matching(path, path, module);
    free(executable);
    free(path);
    return file;
}

/* The forms for placement, which unoptimised code defines, have a pointer as second parameter. */
static bool is_new_or_delete(const char *name) {
    name += cg_starts_with(name, "__wrap_") ? strlen("__wrap_") : 0;
    if (cg_starts_with(name, "_Znwm") || cg_starts_with(name, "_Znam"))
        return !cg_starts_with(name + strlen("_Znwm"), "Pv");
    return (cg_starts_with(name, "_ZdlPv") || cg_starts_with(name, "_ZdaPv")) &&
           !cg_starts_with(name + strlen("_ZdlPv"), "S_");
}

/* libdwfl takes several times as long to give a symbol as a pass over this copy does. */
static void read_symbols(struct cg_object *object, Dwfl_Module *file) {
    for (int i = 0, count = dwfl_module_getsymtab(file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr unused;
        const char *name = dwfl_module_getsym_info(file, i, &symbol, &unused, NULL, NULL, NULL);
        object->is_sanitized |= name && strcmp(name, "__asan_init") == 0;
        if (!name || !*name || symbol.st_shndx == SHN_UNDEF ||
            (symbol.st_shndx == SHN_ABS && symbol.st_size))
            continue;
        object->defines_new |= is_new_or_delete(name);
        object->symbols = cg_grown(object->symbols, object->symbol_count, sizeof *object->symbols);
        object->symbols[object->symbol_count++] =
            (struct cg_symbol){symbol.st_value, symbol.st_size, name, GELF_ST_TYPE(symbol.st_info),
                               GELF_ST_BIND(symbol.st_info)};
    }
}

static void read_module(struct cg_object *object, Dwfl_Module *file) {
    Dwarf_Addr unused;
    object->elf = dwfl_module_getelf(file, &unused);
    cg_units_read(&object->units, dwfl_module_getdwarf(file, &unused));
    read_symbols(object, file);
    elf_cntl(object->elf, ELF_C_FDREAD);
    elf_cntl(dwarf_getelf(object->units.dwarf), ELF_C_FDREAD);
}

struct cg_object *cg_object_of(const struct cg_request *request, int process_id) {
    for (struct cg_object *object = objects; object; object = object->next)
        if (object->number == request->subject.number)
            return object;

    struct cg_object *object = cg_zeroed(sizeof *object);
    *object = (struct cg_object){.next = objects, .number = request->subject.number};
    objects = object;
    cg_object_count++;
    Dwfl_Module *file = open_module(&request->subject, request->text, process_id);
    if (file)
        read_module(object, file);
    return object;
}

/* A pass takes milliseconds on the largest tables: less than sorting them for a few questions. */
const char *cg_object_function(const struct cg_object *object, uint64_t address) {
    const char *best = "";
    size_t least_obscurity = SIZE_MAX;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct cg_symbol *symbol = &object->symbols[i];
        if (address - symbol->start >= symbol->size ||
            (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC &&
             symbol->type != STT_NOTYPE))
            continue;
        /* Of several names for one function, the program most likely used the exported, plain one.
         */
        size_t obscurity = 2 * strspn(symbol->name, "_") + (symbol->binding == STB_LOCAL);
        if (obscurity < least_obscurity) {
            best = symbol->name;
            least_obscurity = obscurity;
        }
    }
    return best;
}
