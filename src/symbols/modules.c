#include "symbols/modules.h"

#include "base/arena.h"
#include "os/mapping.h"
#include "os/module.h"
#include "os/os.h"
#include "symbols/answer_cache.h"
#include <limits.h>
#include <string.h>

/* The room for reading it is borrowed, since a program may load libraries without end. */
static const char *keep_real_path(const struct cg_module *module) {
    char *buffer = cg_pages_map(PATH_MAX);
    if (!buffer)
        return NULL;
    struct cg_text real_path = cg_text_in(buffer, PATH_MAX);
    const char *path = cg_mapped_path(module->start, &real_path) ? buffer : module->path;
    path = cg_arena_copy_text(path, strlen(path));
    cg_pages_unmap(buffer, PATH_MAX);
    return path;
}

static struct cg_known_module *describe(const struct cg_module *module, uint64_t number,
                                        const uint8_t *id, size_t id_bytes) {
    struct cg_known_module *known = cg_arena_alloc(sizeof *known);
    const char *path = keep_real_path(module);
    const char *shown_path =
        module->path[0] == '/' ? cg_arena_copy_text(module->path, strlen(module->path)) : path;
    if (!known || !path || !shown_path)
        return NULL;
    *known = (struct cg_known_module){
        {0, number, module->is_executable, id_bytes, {0}}, path, shown_path, module->bias};
    memcpy(known->subject.build_id, id, id_bytes);
    return known;
}

const struct cg_known_module *cg_known_module(uintptr_t address) {
    struct cg_module module;
    if (!cg_module_of(address, &module))
        return NULL;
    const uint8_t *id = (const uint8_t *)"";
    size_t id_bytes = cg_min(cg_module_build_id(&module, &id), CG_BUILD_ID_BYTES);
    /* Without a build id, a path means the same file only until some library is unloaded. */
    unsigned generation = id_bytes || module.is_executable ? 0 : cg_modules_generation();
    uint64_t number = cg_answer_key(1, &generation, sizeof generation);
    number = cg_answer_key(cg_answer_key(number, module.path, strlen(module.path)), id, id_bytes);

    /* Two threads may each add the module, which only costs a repeated question. */
    const struct cg_known_module *known = cg_answer_get(number, module.bias);
    return known ? known
                 : cg_answer_put(number, module.bias, describe(&module, number, id, id_bytes));
}
