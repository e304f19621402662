#include "cli/environment.h"

#include "base/install.h"
#include "base/options.h"
#include "cli/sanitizer.h"
#include "cli/support.h"
#include "report/launcher.h"
#include "report/path_pattern.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ERROR_BYTES = 512
};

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

static bool lists(const char *list, const char *separators, const char *entry) {
    while (*list) {
        size_t length = strcspn(list, separators);
        if (length == strlen(entry) && cg_starts_with(list, entry))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

static void append_once(const char *variable, const char *separators, const char *entry) {
    if (!lists(value_of(variable), separators, entry))
        set_joined(variable, value_of(variable), entry);
}

static void find_installed(enum cg_installed_file file, const char *what, char path[PATH_MAX]) {
    path[0] = '\0';
    if (!cg_installed_path(file, path, PATH_MAX))
        cg_fail(CG_STATUS_CANNOT_RUN, "the installation is incomplete: %s is missing%s%s", what,
                *path ? " from " : "", path);
    if (strpbrk(path, ":;"))
        cg_fail(CG_STATUS_CANNOT_RUN,
                "the loader cannot be given a path with ':' or ';'. Move cuguard away from %s",
                path);
}

static void check_pattern(const char *key, const char *pattern) {
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    bool is_json = pattern == cg_options.log_json;
    bool is_emptied = !is_json && cg_sanitizer_is_ctest_log(pattern);
    if (!cg_pattern_check(pattern, &error) ||
        !(is_emptied || cg_pattern_check_target(pattern, is_json, &error)))
        cg_fail(CG_STATUS_USAGE, "%s=%s: %s", key, pattern, message);
}

void cg_environment_add_options(const char *options) {
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    if (!cg_options_parse(&cg_options, getenv(CG_OPTIONS_VARIABLE), &error) ||
        !cg_options_parse(&cg_options, options, &error))
        cg_fail(CG_STATUS_USAGE, CG_OPTIONS_VARIABLE ": %s", message);
    check_pattern("log_json", cg_options.log_json);
    check_pattern("log_file", cg_options.log_file);
    if (options)
        set_joined(CG_OPTIONS_VARIABLE, value_of(CG_OPTIONS_VARIABLE), options);
}

void cg_environment_mark_launched(void) {
    char *own_id = cg_formatted("%d", getpid());
    set_joined(CG_LAUNCHED_VARIABLE, own_id, "");
    free(own_id);
}

void cg_environment_add_launcher(const char *key) {
    set_joined(CG_LAUNCHERS_VARIABLE, value_of(CG_LAUNCHERS_VARIABLE), key);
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
        append_once("LD_LIBRARY_PATH", ":;", path);
        append_once(CG_FOLDERS_VARIABLE, ":", path);
    }
    append_once("LD_PRELOAD", ": ", library);
    if (!cg_starts_with(value_of("ASAN_OPTIONS"), CG_ASAN_NEEDS))
        set_joined("ASAN_OPTIONS", CG_ASAN_NEEDS, value_of("ASAN_OPTIONS"));
}

void cg_environment_simulate(void) {
    char folder[PATH_MAX];
    find_installed(CG_FILE_SIMULATOR, "the simulator", folder);
    set_joined("LD_LIBRARY_PATH", folder, value_of("LD_LIBRARY_PATH"));
    set_joined(CG_FOLDERS_VARIABLE, folder, value_of(CG_FOLDERS_VARIABLE));
}
