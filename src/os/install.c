#include "os/install.h"

#include "os/layout.h"
#include "os/mapping.h"
#include "os/module.h"
#include "os/os.h"
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *in_libdir;
    const char *in_build_tree;
} places[] = {
    [CG_FILE_LIBRARY] = {"libcuguard.so.0", "src/hooks/libcuguard.so.0"},
    [CG_FILE_HELPER] = {"cuguard/cuguard-debuginfo", "src/cli/cuguard-debuginfo"},
    [CG_FILE_PROBE] = {"cuguard/cuguard-probe", "src/cli/doctor/cuguard-probe"},
    [CG_FILE_CUPY_POOLS] = {"cuguard/cupy_pools.py", "src/hooks/cupy_pools.py"},
    [CG_FILE_SIMULATOR] = {"cuguard/sim", "src/sim"},
};

/* The folders of a build tree whose products hold this code. */
static const char *const build_folders[] = {"/src/hooks", "/src/cli", "/tests/unit"};

static void cut(struct cg_text *path, size_t length) {
    path->length = length;
    path->bytes[length] = '\0';
}

static void go_up(struct cg_text *path) {
    const char *slash = strrchr(path->bytes, '/');
    cut(path, slash ? (size_t)(slash - path->bytes) : 0);
}

bool cg_installed_path(enum cg_installed_file file, char *path, size_t capacity) {
    struct cg_module self;
    struct cg_text text = cg_text_in(path, capacity);
    if (!cg_module_of((uintptr_t)&cg_installed_path, &self))
        return false;
    if (!cg_mapped_path((uintptr_t)&cg_installed_path, &text)) {
        cut(&text, 0);
        if (self.path[0] != '/')
            return false;
        cg_text_put(&text, self.path);
    }
    go_up(&text);

    const char *way = self.is_executable ? CG_LIBDIR_FROM_BINDIR : "",
               *name = places[file].in_libdir;
    for (size_t i = 0; i < CG_COUNT(build_folders); i++) {
        if (cg_ends_with(path, build_folders[i])) {
            way = "../../";
            name = places[file].in_build_tree;
        }
    }
    /* The folder holds no symbolic link, so ".." can be taken literally. */
    for (; cg_starts_with(way, "../"); way += strlen("../"))
        go_up(&text);
    cg_text_format(&text, "/%s%s", way, name);
    CG_KEEP_ERRNO;
    return !text.truncated && syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}
