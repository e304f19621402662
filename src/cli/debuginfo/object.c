#include "cli/debuginfo/object.h"

#include "base/mapped_path.h"
#include "cli/debug_paths.h"
#include "cli/support.h"
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct cg_object *objects;

static bool has_build_id(Elf *elf, const struct cg_module_identity *module) {
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    if (bytes <= 0)
        return module->build_id_bytes == 0;
    return (size_t)bytes == module->build_id_bytes && memcmp(id, module->build_id, bytes) == 0;
}

/* Frees the path. */
static bool open_matching(struct cg_elf_file *file, char *path,
                          const struct cg_module_identity *module) {
    if (cg_elf_open(file, path) && !has_build_id(file->elf, module))
        cg_elf_close(file);
    free(path);
    return file->elf;
}

static void open_own_file(struct cg_elf_file *file, const struct cg_module_identity *module,
                          int process_id) {
    if (module->is_executable &&
        open_matching(file, cg_formatted("/proc/%d/exe", process_id), module))
        return;
    /* A file that took the place of the loaded one will do, if a build id proves it the same. */
    size_t length = strlen(module->path);
    if (module->build_id_bytes && cg_ends_with(module->path, CG_DELETED_MARK))
        length -= strlen(CG_DELETED_MARK);
    open_matching(file, cg_formatted("%.*s", (int)length, module->path), module);
}

static bool open_by_build_id(struct cg_elf_file *file, const struct cg_module_identity *module) {
    size_t bytes = module->build_id_bytes;
    return bytes && open_matching(file, cg_debug_path_by_build_id(module->build_id, bytes), module);
}

/* The CRC-32 that a debug link records. */
static uint32_t checksum_of(Elf *elf) {
    uint32_t table[UINT8_MAX + 1];
    for (uint32_t byte = 0; byte < CG_COUNT(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < CHAR_BIT; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        sum = sum >> CHAR_BIT ^ table[(uint8_t)(sum ^ (uint8_t)bytes[i])];
    return ~sum;
}

static bool open_by_link(struct cg_object *object, const struct cg_module_identity *module) {
    GElf_Word checksum;
    const char *name =
        object->file.elf ? dwelf_elf_gnu_debuglink(object->file.elf, &checksum) : NULL;
    struct cg_elf_file *file = &object->debug_file;
    char *path;
    for (size_t i = 0; name && (path = cg_debug_path_by_link(module->path, name, i)); i++) {
        if (!open_matching(file, path, module))
            continue;
        /* The link may bear the module's own name, and so lead back to the stripped file. */
        bool is_stripped = !cg_elf_section_named(file->elf, ".debug_info") &&
                           !cg_elf_section_named(file->elf, ".symtab");
        if (!is_stripped && (module->build_id_bytes || checksum_of(file->elf) == checksum))
            return true;
        cg_elf_close(file);
    }
    return false;
}

const struct cg_object *cg_object_of(const struct cg_module_identity *module, int process_id) {
    for (struct cg_object *object = objects; object; object = object->next)
        if (object->number == module->number)
            return object;

    struct cg_object *object = cg_zeroed(sizeof *object);
    *object = (struct cg_object){.next = objects, .number = module->number};
    objects = object;
    open_own_file(&object->file, module, process_id);
    object->units = cg_units_read(object->file.elf);
    if (!object->units &&
        (open_by_build_id(&object->debug_file, module) || open_by_link(object, module)))
        object->units = cg_units_read(object->debug_file.elf);
    return object;
}
