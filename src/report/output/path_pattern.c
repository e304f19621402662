#include "report/output/path_pattern.h"

#include "os/os.h"
#include "report/output/shared_file.h"
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    NAME_BYTES = 128
};

/* Takes what follows %q, and returns the rest of the pattern or NULL. */
static const char *read_variable(struct cg_text *path, const char *rest, bool must_be_set,
                                 struct cg_text *error) {
    size_t length = *rest == '{' ? strcspn(rest + 1, "}") : 0;
    if (!length || length >= NAME_BYTES || !rest[1 + length]) {
        cg_text_put(error, "%q needs a variable's name in braces, as in %q{SLURM_JOB_ID}");
        return NULL;
    }
    char name[NAME_BYTES] = "";
    const char *value = cg_environment(memcpy(name, rest + 1, length));
    if (!value && must_be_set) {
        cg_text_format(error, "the variable %s is not set", name);
        return NULL;
    }
    cg_text_put(path, value ? value : "");
    return rest + length + 2;
}

static bool read_pattern(struct cg_text *path, const char *rest, bool needs_variables,
                         struct cg_text *error) {
    struct utsname machine = {0};
    uname(&machine);
    while (rest && *rest) {
        const char *letter = *rest == '%' ? rest + 1 : NULL;
        rest += letter ? 2 : 1;
        if (!letter || *letter == '%') {
            cg_text_append(path, rest - 1, 1);
        } else if (*letter == 'p') {
            cg_text_format(path, "%d", getpid());
        } else if (*letter == 'h') {
            cg_text_put(path, machine.nodename);
        } else if (*letter == 'q') {
            rest = read_variable(path, rest, needs_variables, error);
        } else {
            cg_text_format(error, "'%%%.*s' is none of %%p, %%h, %%q{NAME} and %%%%", 1, letter);
            return false;
        }
    }
    return rest;
}

bool cg_pattern_check(const char *pattern, struct cg_text *error) {
    char ignored[1];
    struct cg_text path = cg_text_in(ignored, sizeof ignored);
    return read_pattern(&path, pattern, false, error);
}

bool cg_pattern_expand(struct cg_text *path, const char *pattern, struct cg_text *error) {
    if (!read_pattern(path, pattern, true, error))
        return false;
    if (path->truncated)
        cg_text_put(error, "the path is too long");
    return !path->truncated;
}

bool cg_pattern_check_target(const char *pattern, bool is_json, struct cg_text *error) {
    char buffer[PATH_MAX], ignored[1];
    struct cg_text path = cg_text_in(buffer, sizeof buffer), unset = cg_text_in(ignored, 1);
    if (!cg_pattern_expand(&path, pattern, &unset) || !cg_shared_file_is_foreign(buffer, is_json))
        return true;
    cg_text_put(error, "the file exists, and is not such a log. Name another, or remove it.");
    return false;
}
