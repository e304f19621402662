#include "cli/environment.h"

#include "cli/support.h"
#include "os/install.h"
#include "os/search_path.h"
#include "report/launcher.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *value_of(const char *variable) {
    const char *value = getenv(variable);
    return value ? value : "";
}

/* An empty entry would mean the current folder to the loader, so none is made. */
static void set_joined(const char *variable, const char *first, const char *second) {
    char *value = cg_formatted("%s%s%s", first, *first && *second ? ":" : "", second);
    if (setenv(variable, value, true) != 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot set %s", variable);
    free(value);
}

void cg_environment_append(const char *variable, const char *entry) {
    set_joined(variable, value_of(variable), entry);
}

static void append_once(const char *variable, const char *entry) {
    if (!cg_list_holds(getenv(variable), entry))
        cg_environment_append(variable, entry);
}

static void find_installed(enum cg_installed_file file, const char *what, char path[PATH_MAX]) {
    if (!cg_installed_path(file, path, PATH_MAX))
        cg_fail(CG_STATUS_CANNOT_RUN, "the installation is incomplete: %s is missing%s%s", what,
                *path ? " from " : "", path);
    if (strpbrk(path, ":;"))
        cg_fail(CG_STATUS_CANNOT_RUN,
                "the loader cannot be given a path with ':' or ';'. Move cuguard away from %s",
                path);
}

/* The library goes last, so that an allocator which the user preloads keeps malloc. */
void cg_environment_preload(void) {
    char path[PATH_MAX];
    find_installed(CG_FILE_LIBRARY, "the library", path);
    const char *library = path;
    if (strchr(path, ' ')) {
        /* A space splits LD_PRELOAD but not the search path. */
        char *slash = strrchr(path, '/');
        *slash = '\0';
        library = slash + 1;
        append_once("LD_LIBRARY_PATH", path);
        append_once(CG_FOLDERS_VARIABLE, path);
    }
    append_once("LD_PRELOAD", library);
    if (!cg_list_holds(getenv("ASAN_OPTIONS"), CG_ASAN_NEEDS))
        set_joined("ASAN_OPTIONS", CG_ASAN_NEEDS, value_of("ASAN_OPTIONS"));
}

void cg_environment_simulate(void) {
    char folder[PATH_MAX];
    find_installed(CG_FILE_SIMULATOR, "the simulator", folder);
    set_joined("LD_LIBRARY_PATH", folder, value_of("LD_LIBRARY_PATH"));
    set_joined(CG_FOLDERS_VARIABLE, folder, value_of(CG_FOLDERS_VARIABLE));
}
