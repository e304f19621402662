#include "hooks/process/inheritance.h"

#include "base/intern.h"
#include "base/options.h"
#include "os/exports.h"
#include "os/os.h"
#include "os/search_path.h"
#include "os/thread.h"
#include "report/family.h"
#include "report/launcher.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The id of the program that logs an unchecked run, where there is no command to do so. */
#define HEAD_VARIABLE "CUGUARD_HEAD"
/* Where a relative path of suppressions led, for children that start in another folder. */
#define SUPPRESSIONS_VARIABLE "CUGUARD_SUPPRESSIONS_FOUND"

enum {
    PRELOAD,
    SEARCH_PATH,
    ASAN,
    HEAD,
    LAUNCHERS
};

static struct setting {
    const char *variable;
    enum {
        IF_UNSET,
        IN_FRONT,
        BEHIND
    } place;           /* beside the child's own value */
    const char *value; /* NULL if this process has none to pass on */
} settings[] = {[PRELOAD] = {"LD_PRELOAD", BEHIND, NULL},
                [SEARCH_PATH] = {"LD_LIBRARY_PATH", IN_FRONT, NULL},
                [ASAN] = {"ASAN_OPTIONS", IN_FRONT, NULL},
                [HEAD] = {HEAD_VARIABLE, IF_UNSET, NULL},
                [LAUNCHERS] = {CG_LAUNCHERS_VARIABLE, IF_UNSET, NULL},
                {CG_OPTIONS_VARIABLE, IF_UNSET, NULL},
                {SUPPRESSIONS_VARIABLE, IF_UNSET, NULL},
                {CG_LAUNCHED_VARIABLE, IF_UNSET, NULL},
                {CG_FOLDERS_VARIABLE, IF_UNSET, NULL}};

static bool heads_run;

static const char *preloaded_library(void) {
    char buffer[PATH_MAX];
    for (const char *list = cg_environment("LD_PRELOAD"); list && *list;) {
        struct cg_text entry = cg_text_in(buffer, sizeof buffer);
        size_t length = strcspn(list, ": ");
        cg_text_append(&entry, list, length);
        if (cg_starts_with(cg_base_name(buffer), "libcuguard.so"))
            return cg_intern(buffer);
        list += length + (list[length] != '\0');
    }
    return NULL;
}

/* The variable is set here and now, since system() and popen() pass on only the environment. A
 * shell has a setenv of its own, which is not ready yet. */
static void settle_suppressions(void) {
    char *path = cg_options.suppressions, buffer[PATH_MAX];
    if (!*path || *path == '/')
        return;
    const char *found = cg_environment(SUPPRESSIONS_VARIABLE);
    if (access(path, F_OK) == 0 && getcwd(buffer, sizeof buffer)) {
        struct cg_text rest = cg_text_in(buffer + strlen(buffer), sizeof buffer - strlen(buffer));
        cg_text_format(&rest, "/%s", path);
        int (*set)(const char *, const char *, int) = CG_NEXT(setenv);
        if (set)
            set(SUPPRESSIONS_VARIABLE, buffer, true);
    } else if (found && cg_ends_with(found, path)) {
        struct cg_text text = cg_text_in(path, sizeof cg_options.suppressions);
        cg_text_put(&text, found);
    }
}

void cg_inheritance_start(void) {
    settle_suppressions();
    static char own_id[sizeof "2147483647"];
    struct cg_text text = cg_text_in(own_id, sizeof own_id);
    cg_text_format(&text, "%d", getpid());
    for (size_t i = HEAD; i < CG_COUNT(settings); i++)
        settings[i].value = cg_intern(cg_environment(settings[i].variable));
    settings[PRELOAD].value = preloaded_library();
    settings[SEARCH_PATH].value = cg_intern(cg_environment(CG_FOLDERS_VARIABLE));
    cg_launchers_remember(settings[LAUNCHERS].value);
    if (!settings[LAUNCHERS].value) {
        heads_run = !settings[HEAD].value || strcmp(settings[HEAD].value, own_id) == 0;
        if (heads_run && cg_options.log_json[0])
            settings[HEAD].value = own_id;
    } else if (settings[PRELOAD].value) {
        settings[ASAN].value = CG_ASAN_NEEDS;
    }
}

bool cg_inheritance_heads_run(void) {
    return heads_run;
}

/* The entry's index; or that of the closing NULL, and then `*value` is NULL. */
static size_t find(char *const *environment, const char *variable, const char **value) {
    size_t at = 0, length = strlen(variable);
    while (environment[at] &&
           !(cg_starts_with(environment[at], variable) && environment[at][length] == '='))
        at++;
    *value = environment[at] ? environment[at] + length + 1 : NULL;
    return at;
}

/* The size of the entry that the environment needs for the setting; 0 if it needs none. */
static size_t missing_bytes(char *const *environment, const struct setting *setting) {
    const char *own = NULL;
    if (environment)
        find(environment, setting->variable, &own);
    if (!setting->value ||
        (own && (setting->place == IF_UNSET || cg_list_holds(own, setting->value))))
        return 0;
    return strlen(setting->variable) + strlen(setting->value) + (own ? strlen(own) : 0) +
           sizeof "=:";
}

static void add(char **environment, const struct setting *setting, struct cg_text entry) {
    const char *own = NULL;
    size_t at = find(environment, setting->variable, &own);
    own = own ? own : "";
    bool is_first = setting->place == IN_FRONT;
    cg_text_format(&entry, "%s=%s%s%s", setting->variable, is_first ? setting->value : own,
                   *own ? ":" : "", is_first ? own : setting->value);
    environment[at] = entry.bytes;
}

/* Zeroed. The stack may be too small, and a child of vfork cannot free anything, so each thread
 * keeps one mapping. */
static char **room_for(size_t bytes) {
    struct {
        char **pages;
        size_t bytes;
    } *room = cg_thread_storage(CG_SLOT_ENVIRONMENT, sizeof *room);
    if (!room)
        return NULL;
    if (room->pages)
        cg_pages_unmap(room->pages, room->bytes);
    room->bytes = bytes;
    return room->pages = cg_pages_map(bytes);
}

char *const *cg_inheritance_complete(const char *program, char *const *environment) {
    cg_family->has_run_program = true;
    const char *library = settings[PRELOAD].value;
    /* After a change of root or of user, the loader would only complain. */
    if (missing_bytes(environment, &settings[PRELOAD]) && strchr(library, '/') &&
        access(library, R_OK) != 0) {
        cg_launchers_name(CG_NEWS_UNCHECKED, program);
        return environment;
    }
    size_t count = 0, text_bytes = 0;
    while (environment && environment[count])
        count++;
    for (size_t i = 0; i < CG_COUNT(settings); i++)
        text_bytes += missing_bytes(environment, &settings[i]);
    size_t slots = count + CG_COUNT(settings) + 1;
    char **completed = text_bytes ? room_for(slots * sizeof *completed + text_bytes) : NULL;
    if (!completed)
        return environment;
    for (size_t i = 0; i < count; i++)
        completed[i] = environment[i];
    char *text = (char *)(completed + slots);
    for (size_t i = 0; i < CG_COUNT(settings); i++) {
        size_t bytes = missing_bytes(completed, &settings[i]);
        if (bytes)
            add(completed, &settings[i], cg_text_in(text, bytes));
        text += bytes;
    }
    return completed;
}

void cg_inheritance_vet(const char *program) {
    cg_family->has_run_program = true;
    if (missing_bytes(environ, &settings[PRELOAD]))
        cg_launchers_name(CG_NEWS_UNCHECKED, program);
}
