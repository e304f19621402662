#include "report/output/path_pattern.h"

#include "os/os.h"
#include "report/output/shared_file.h"
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    NAME_BYTES = 128,
    PATTERN_BYTES_QUOTED = 256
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

bool cg_pattern_expand(struct cg_text *path, const char *pattern, struct cg_text *error) {
    if (!read_pattern(path, pattern, true, error))
        return false;
    if (path->truncated)
        cg_text_put(error, "the path is too long");
    return !path->truncated;
}

bool cg_pattern_check(const char *option, const char *pattern, bool checks_file,
                      struct cg_text *error) {
    char buffer[PATH_MAX], ignored[1];
    struct cg_text path = cg_text_in(ignored, 1), unset = path;
    *error = cg_text_in(error->bytes, error->capacity);
    cg_text_format(error, "%s=%.*s: ", option, PATTERN_BYTES_QUOTED, pattern);
    if (!read_pattern(&path, pattern, false, error))
        return false;
    path = cg_text_in(buffer, sizeof buffer);
    bool is_foreign = checks_file && cg_pattern_expand(&path, pattern, &unset) &&
                      cg_shared_file_is_foreign(buffer, strcmp(option, "log_json") == 0);
    if (is_foreign)
        cg_text_put(error, "the file exists, and is not such a log. Name another, or remove it.");
    return !is_foreign;
}
