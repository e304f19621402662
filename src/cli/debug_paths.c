#include "cli/debug_paths.h"

#include "base/text.h"
#include "cli/support.h"
#include <limits.h>

#define DEBUG_ROOT "/usr/lib/debug"

char *cg_debug_path_by_build_id(const uint8_t *id, size_t bytes) {
    char buffer[NAME_MAX];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < bytes; i++)
        cg_text_format(&name, i ? "%02x" : "%02x/", id[i]);
    return cg_formatted(DEBUG_ROOT "/.build-id/%s.debug", buffer);
}

char *cg_debug_path_by_link(const char *module_path, const char *name, size_t place) {
    static const struct {
        const char *root, *subfolder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    if (place >= CG_COUNT(places))
        return NULL;
    int folder_length = (int)(cg_base_name(module_path) - module_path);
    return cg_formatted("%s%.*s%s%s", places[place].root, folder_length, module_path,
                        places[place].subfolder, name);
}
