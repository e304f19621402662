#include "report/path_pattern.h"

#include "base/os.h"
#include "report/shared_file.h"
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    NAME_BYTES = 128
};

/* Takes what follows %q, and returns the rest of the pattern or NULL. `path` may be NULL. */
static const char *read_variable(struct cg_text *path, const char *rest, struct cg_text *error) {
    size_t length = *rest == '{' ? strcspn(rest + 1, "}") : 0;
    if (!length || length >= NAME_BYTES || !rest[1 + length]) {
        cg_text_put(error, "%q needs a variable's name in braces, as in %q{SLURM_JOB_ID}");
        return NULL;
    }
    char buffer[NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    cg_text_append(&name, rest + 1, length);
    if (path) {
        const char *value = cg_environment(name.bytes);
        if (!value) {
            cg_text_format(error, "the variable %s is not set", name.bytes);
            return NULL;
        }
        cg_text_put(path, value);
    }
    return rest + length + 2;
}

static void put_field(struct cg_text *path, char letter) {
    struct utsname machine;
    if (letter == 'p')
        cg_text_format(path, "%d", getpid());
    else if (letter == '%')
        cg_text_put(path, "%");
    else if (uname(&machine) == 0)
        cg_text_put(path, machine.nodename);
}

static bool read_pattern(struct cg_text *path, const char *rest, struct cg_text *error) {
    while (rest) {
        size_t plain = strcspn(rest, "%");
        if (path)
            cg_text_append(path, rest, plain);
        if (!rest[plain])
            return true;
        const char *letter = rest + plain + 1;
        if (!*letter || !strchr("phq%", *letter)) {
            cg_text_format(error, "'%%%.*s' is none of %%p, %%h, %%q{NAME} and %%%%", 1, letter);
            return false;
        }
        if (path && *letter != 'q')
            put_field(path, *letter);
        rest = *letter == 'q' ? read_variable(path, letter + 1, error) : letter + 1;
    }
    return false;
}

bool cg_pattern_check(const char *pattern, struct cg_text *error) {
    return read_pattern(NULL, pattern, error);
}

bool cg_pattern_expand(struct cg_text *path, const char *pattern, struct cg_text *error) {
    if (!read_pattern(path, pattern, error))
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
