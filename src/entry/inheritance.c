#include "entry/inheritance.h"

#include "base/intern.h"
#include "base/options.h"
#include "base/os.h"
#include "base/thread.h"
#include "report/family.h"
#include "report/launcher.h"
#include <alloca.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* The id of the program that logs an unchecked run, where there is no command to do so. */
#define HEAD_VARIABLE "CUGUARD_HEAD"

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

void cg_inheritance_start(void) {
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

static bool has_every_part(const char *own, const char *parts) {
    while (*parts) {
        size_t length = strcspn(parts, ":");
        if (!memmem(own, strlen(own), parts, length))
            return false;
        parts += length + (parts[length] != '\0');
    }
    return true;
}

static bool lacks(char *const *environment, const struct setting *setting) {
    const char *own = NULL;
    find(environment, setting->variable, &own);
    return setting->value &&
           (!own || (setting->place != IF_UNSET && !has_every_part(own, setting->value)));
}

static void put_entry(struct cg_text *entry, const struct setting *setting, const char *own) {
    bool is_first = setting->place == IN_FRONT;
    cg_text_format(entry, "%s=%s%s%s", setting->variable, is_first ? setting->value : own,
                   *own ? ":" : "", is_first ? own : setting->value);
}

/* With room for the settings. The stack may be too small, and a child of vfork cannot free
 * anything, so each thread keeps one mapping. */
static char **copy_of(char *const *environment) {
    struct {
        char **entries;
        size_t bytes;
    } *room = cg_thread_storage(CG_SLOT_ENVIRONMENT, sizeof *room);
    size_t count = 1;
    while (environment[count - 1])
        count++;
    size_t bytes = (count + CG_COUNT(settings)) * sizeof *environment;
    if (room && room->bytes < bytes) {
        if (room->entries)
            cg_pages_unmap(room->entries, room->bytes);
        room->entries = cg_pages_map(bytes);
        room->bytes = room->entries ? bytes : 0;
    }
    return room && room->entries ? memcpy(room->entries, environment, count * sizeof *environment)
                                 : NULL;
}

int cg_inheritance_pass(const char *program, char *const *environment,
                        int (*start)(char *const *environment, const void *argument),
                        const void *argument) {
    char *const *given = environment ? environment : (char *const[]){NULL};
    cg_family->has_run_program = true;
    const char *library = settings[PRELOAD].value;
    /* After a change of root or of user, the loader would only complain. */
    if (lacks(given, &settings[PRELOAD]) && strchr(library, '/') && access(library, R_OK) != 0) {
        cg_launchers_name(CG_NEWS_UNCHECKED, program);
        return start(environment, argument);
    }
    char **completed = NULL;
    for (const struct setting *each = settings; each < settings + CG_COUNT(settings); each++) {
        if (!lacks(given, each))
            continue;
        if (!completed && !(completed = copy_of(given)))
            break;
        const char *own = NULL;
        size_t at = find(completed, each->variable, &own);
        if (!own) {
            completed[at + 1] = NULL;
            own = "";
        }
        size_t bytes = strlen(each->variable) + strlen(each->value) + strlen(own) + sizeof "=:";
        completed[at] = alloca(bytes);
        struct cg_text entry = cg_text_in(completed[at], bytes);
        put_entry(&entry, each, own);
    }
    return start(completed ? completed : environment, argument);
}

void cg_inheritance_vet(const char *program) {
    cg_family->has_run_program = true;
    if (lacks(environ ? environ : (char *const[]){NULL}, &settings[PRELOAD]))
        cg_launchers_name(CG_NEWS_UNCHECKED, program);
}
