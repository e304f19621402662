#include "symbols/modules.h"

#include "base/arena.h"
#include "base/mapped_path.h"
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

static struct cg_known_module *_Atomic known_modules;

/* Without a build id, a path means the same file only until some library is unloaded. */
static bool is_same(const struct cg_known_module *known, const char *path, const uint8_t *build_id,
                    size_t build_id_bytes) {
    const struct cg_module_identity *identity = &known->identity;
    if (identity->build_id_bytes != build_id_bytes || strcmp(known->loader_path, path) != 0)
        return false;
    if (build_id_bytes)
        return memcmp(identity->build_id, build_id, build_id_bytes) == 0;
    return identity->is_executable || known->generation == cg_modules_generation();
}

static struct cg_known_module *describe(const struct cg_module *module, const uint8_t *build_id,
                                        size_t build_id_bytes) {
    struct cg_known_module *known = cg_arena_alloc(sizeof *known);
    const char *loader_path = cg_arena_copy_text(module->path, strlen(module->path));
    const char *id =
        build_id_bytes ? cg_arena_copy_text((const char *)build_id, build_id_bytes) : "";
    char *buffer = cg_arena_alloc(PATH_MAX);
    if (!known || !loader_path || !id || !buffer)
        return NULL;

    struct cg_text real_path = cg_text_in(buffer, PATH_MAX);
    const char *path = cg_mapped_path(module->start, &real_path) ? buffer : loader_path;
    *known = (struct cg_known_module){
        .identity = {(uintptr_t)known, path, id, build_id_bytes, module->is_executable},
        .shown_path = loader_path[0] == '/' ? loader_path : path,
        .loader_path = loader_path,
        .generation = cg_modules_generation(),
    };
    return known;
}

const struct cg_known_module *cg_known_module(const struct cg_module *module) {
    const uint8_t *build_id = NULL;
    size_t build_id_bytes = cg_module_build_id(module, &build_id);
    for (struct cg_known_module *known = known_modules; known; known = known->next)
        if (is_same(known, module->path, build_id, build_id_bytes))
            return known;

    /* Two threads may each add the module, which only costs a repeated question. */
    struct cg_known_module *known = describe(module, build_id, build_id_bytes);
    while (known && !atomic_compare_exchange_weak(&known_modules, &known->next, known))
        ;
    return known;
}
