#include "cli/debuginfo/object.h"

#include "cli/debug_search.h"
#include "cli/support.h"
#include "os/mapping.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static struct cg_object *objects;
static size_t object_count;

static bool has_build_id(Dwfl_Module *file, const struct cg_module_identity *module) {
    const unsigned char *id;
    GElf_Addr unused;
    int bytes = dwfl_module_build_id(file, &id, &unused);
    if (bytes <= 0)
        return module->build_id_bytes == 0;
    return (size_t)bytes == module->build_id_bytes && memcmp(id, module->build_id, bytes) == 0;
}

/* A debug link is followed from `path`. */
static Dwfl_Module *open_matching(const char *source, const char *path,
                                  const struct cg_module_identity *module) {
    int descriptor = open(source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Dwfl *search = descriptor >= 0 ? cg_debug_search_begin() : NULL;
    Dwfl_Module *file = search ? dwfl_report_elf(search, path, path, descriptor, 0, true) : NULL;
    if (file && has_build_id(file, module))
        return file;
    dwfl_end(search);
    return NULL;
}

static Dwfl_Module *open_module(const struct cg_module_identity *module, int process_id) {
    /* A file that took the place of the loaded one will do, if a build id proves it the same. */
    size_t length = strlen(module->path);
    if (module->build_id_bytes && cg_ends_with(module->path, CG_DELETED_MARK))
        length -= strlen(CG_DELETED_MARK);
    char *path = cg_formatted("%.*s", (int)length, module->path);
    char *executable = cg_formatted("/proc/%d/exe", process_id);
    Dwfl_Module *file = module->is_executable ? open_matching(executable, path, module) : NULL;
    if (!file)
        file = open_matching(path, path, module);
    free(executable);
    free(path);
    return file;
}

static void read_module(struct cg_object *object, Dwfl_Module *file) {
    Dwarf_Addr unused;
    object->elf = dwfl_module_getelf(file, &unused);
    Dwarf *dwarf = dwfl_module_getdwarf(file, &unused);
    cg_units_read(&object->units, dwarf);
    /* A debug file may hold nothing but symbols. */
    Elf *described = dwarf_getelf(dwarf);
    if (!described)
        dwfl_module_getsym_info(file, 0, &(GElf_Sym){0}, &unused, NULL, &described, NULL);
    elf_cntl(object->elf, ELF_C_FDREAD);
    elf_cntl(described, ELF_C_FDREAD);
    object->symbols = cg_symbol_table_of(object->elf, described);
}

struct cg_object *cg_object_of(const struct cg_module_identity *module, int process_id) {
    for (struct cg_object *object = objects; object; object = object->next)
        if (object->number == module->number)
            return object;

    struct cg_object *object = cg_zeroed(sizeof *object);
    *object = (struct cg_object){.next = objects, .number = module->number};
    objects = object;
    object_count++;
    Dwfl_Module *file = open_module(module, process_id);
    if (file)
        read_module(object, file);
    return object;
}

size_t cg_object_count(void) {
    return object_count;
}
