#include "cli/flags.h"

#include "base/options.h"
#include "cli/sanitizer.h"
#include "cli/support.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ERROR_BYTES = 512,
    LIKELY_TYPING_ERRORS = 2
};

static char *with_percent_doubled(const char *path) {
    char *pattern = cg_zeroed(2 * strlen(path) + 1);
    for (char *end = pattern; *path; path++) {
        *end++ = *path;
        if (*path == '%')
            *end++ = '%';
    }
    return pattern;
}

/* Children that start in another folder must still reach the same file. A pattern that starts with
 * a variable may be absolute already. */
static char *absolute(const char *path, bool is_pattern) {
    if (path[0] == '/' || !path[0] || (is_pattern && cg_starts_with(path, "%q{")))
        return cg_formatted("%s", path);
    char *folder = getcwd(NULL, 0);
    if (!folder)
        cg_fail(CG_STATUS_USAGE, "cannot find the folder of %s: %s", path, strerror(errno));
    char *spelt = is_pattern ? with_percent_doubled(folder) : cg_formatted("%s", folder);
    char *whole = cg_formatted("%s/%s", strcmp(folder, "/") == 0 ? "" : spelt, path);
    free(spelt);
    free(folder);
    return whole;
}

static char *value_for(struct cg_flags *flags, const struct cg_option *option, const char *given) {
    if (option->type != CG_OPTION_PATH)
        return cg_formatted("%s", given);
    bool is_text_log = strcmp(option->key, "log_file") == 0;
    if (is_text_log && cg_sanitizer_is_ctest_log(given)) {
        flags->ctest_log = given;
        return with_percent_doubled(given);
    }
    return absolute(given, is_text_log || strcmp(option->key, "log_json") == 0);
}

static void add_option(struct cg_flags *flags, const struct cg_option *option, const char *given) {
    static struct cg_options trial;
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    char *value = value_for(flags, option, given);
    if (!cg_options_set(&trial, option->key, value, &error))
        cg_fail(CG_STATUS_USAGE, "%s", message);

    char buffer[2 * CG_OPTION_PATH_BYTES + ERROR_BYTES];
    struct cg_text pair = cg_text_in(buffer, sizeof buffer);
    cg_options_put_pair(&pair, option->key, value);
    char *before = flags->options;
    flags->options = cg_formatted("%s%s%s", before ? before : "", before ? ":" : "", buffer);
    free(before);
    free(value);
}

/* In `--exact true`, true is the program; in `--exact true ./app` it is the value. */
static bool starts_with_value(const struct cg_option *option, char **rest) {
    if (!rest[0] || cg_starts_with(rest[0], "--"))
        return false;
    if (option->type != CG_OPTION_FLAG)
        return true;
    bool ignored_value;
    char ignored_message[1];
    struct cg_text error = cg_text_in(ignored_message, sizeof ignored_message);
    return rest[1] && cg_option_read(option, rest[0], &ignored_value, &error);
}

static const struct cg_option *option_for(const char *key) {
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    const struct cg_option *option = cg_option_named(key, &error);
    if (option)
        return option;
    static const char *const own_flags[] = {"simulate", "version"};
    for (size_t i = 0; i < CG_COUNT(own_flags); i++) {
        const char *own = own_flags[i];
        if (strcmp(key, own) == 0)
            cg_fail(CG_STATUS_USAGE, "--%s takes no value", own);
        if ((*key && cg_starts_with(own, key)) ||
            cg_spelling_distance(key, own, strlen(own)) <= LIKELY_TYPING_ERRORS)
            cg_fail(CG_STATUS_USAGE, "unknown option '%s'; did you mean '%s'?", key, own);
    }
    cg_fail(CG_STATUS_USAGE, "%s", message);
}

/* Each reader returns the arguments that remain. `value` is what follows an equals sign, or NULL.
 */
static char **read_sanitizer_flag(struct cg_flags *flags, const char *key, const char *value,
                                  char **rest) {
    if (!value && (!rest[0] || cg_starts_with(rest[0], "--")))
        cg_fail(CG_STATUS_USAGE, "--%s needs a value", key);
    struct cg_setting setting = cg_sanitizer_translate(key, value ? value : *rest++);
    if (setting.key)
        add_option(flags, option_for(setting.key), setting.value);
    return rest;
}

static char **read_option(struct cg_flags *flags, const char *key, const char *value, char **rest) {
    const struct cg_option *option = option_for(key);
    if (value)
        add_option(flags, option, value);
    else if (starts_with_value(option, rest))
        add_option(flags, option, *rest++);
    else if (option->type == CG_OPTION_FLAG)
        add_option(flags, option, "1");
    else
        cg_fail(CG_STATUS_USAGE, "--%s needs a value", key);
    return rest;
}

static char **read_flag(struct cg_flags *flags, const char *flag, char **rest) {
    size_t key_length = strcspn(flag, "=");
    char *key = cg_formatted("%.*s", (int)key_length, flag);
    const char *value = flag[key_length] ? flag + key_length + 1 : NULL;
    rest = cg_sanitizer_has_flag(key) ? read_sanitizer_flag(flags, key, value, rest)
                                      : read_option(flags, key, value, rest);
    free(key);
    return rest;
}

struct cg_flags cg_flags_read(char **arguments) {
    struct cg_flags flags = {0};
    while (*arguments && (*arguments)[0] == '-') {
        const char *flag = *arguments++;
        if (strcmp(flag, "--") == 0)
            break;
        if (strcmp(flag, "--help") == 0 || strcmp(flag, "-h") == 0)
            flags.wants_help = true;
        else if (strcmp(flag, "--version") == 0)
            flags.wants_version = true;
        else if (strcmp(flag, "--simulate") == 0)
            flags.simulate = true;
        else if (flag[1] == '-')
            arguments = read_flag(&flags, flag + 2, arguments);
        else
            cg_fail(CG_STATUS_USAGE, "unknown option '%s'; options start with two dashes", flag);
    }
    if (flags.ctest_log)
        add_option(&flags, option_for("sanitizer_lines"), "1");
    flags.command = arguments;
    return flags;
}
