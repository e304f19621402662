#include "cli/flags.h"

#include "base/options.h"
#include "cli/environment.h"
#include "cli/support.h"
#include "report/output/path_pattern.h"
#include "report/pinpoint.h"
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    ERROR_BYTES = 512,
    LIKELY_TYPING_ERRORS = 2
};

/* compute-sanitizer's flags. A row with no value takes any; one with no key needs no option. */
static const struct translation {
    const char *flag, *value, *key, *setting;
} translations[] = {
    {"tool", "memcheck", "sanitizer_lines", "1"}, {"leak-check", "full", "leaks", "full"},
    {"leak-check", "no", "leaks", "off"},         {"error-exitcode", NULL, "exitcode", NULL},
    {"target-processes", "all", NULL, NULL},
};

static char message[ERROR_BYTES];

/* Known by name, since CTest passes nothing else once a project gives options of its own. */
static bool is_ctest_log(const char *path) {
    return fnmatch("*/Testing/Temporary/MemoryChecker.*.log", path, 0) == 0;
}

static void put_literally(struct cg_text *pattern, const char *path) {
    for (; *path; path++)
        cg_text_repeat(pattern, *path, *path == '%' ? 2 : 1);
}

/* Children that start in another folder must still reach the same file. A pattern that starts with
 * a variable may be absolute already. */
static void put_absolute(struct cg_text *value, const char *path, bool is_pattern) {
    if (path[0] && path[0] != '/' && !(is_pattern && cg_starts_with(path, "%q{"))) {
        char folder[PATH_MAX];
        if (!getcwd(folder, sizeof folder))
            cg_fail(CG_STATUS_USAGE, "cannot find the folder of %s: %s", path, strerror(errno));
        (is_pattern ? put_literally : cg_text_put)(value, folder);
        cg_text_put(value, folder[1] ? "/" : "");
    }
    cg_text_put(value, path);
}

/* Leaves the reason in `message`. */
static bool is_value_of(const struct cg_option *option, const char *value) {
    static struct cg_options trial;
    struct cg_text error = cg_text_in(message, sizeof message);
    return cg_option_read(option, value, (char *)&trial + option->offset, &error) &&
           cg_pinpoint_parse(&cg_pinpoint, trial.pinpoint_site, &error);
}

static void add_option(struct cg_flags *flags, const struct cg_option *option, const char *given) {
    char value[2 * CG_OPTION_PATH_BYTES]; /* what is cut short here is still too long to pass */
    struct cg_text text = cg_text_in(value, sizeof value);
    bool is_text_log = strcmp(option->key, "log_file") == 0;
    if (is_text_log && is_ctest_log(given))
        put_literally(&text, flags->ctest_log = given);
    else if (option->type == CG_OPTION_PATH)
        put_absolute(&text, given, is_text_log || strcmp(option->key, "log_json") == 0);
    else
        cg_text_put(&text, given);
    if (!is_value_of(option, value))
        cg_fail(CG_STATUS_USAGE, "%s", message);
    char buffer[2 * CG_OPTION_PATH_BYTES + ERROR_BYTES];
    struct cg_text pair = cg_text_in(buffer, sizeof buffer);
    cg_options_put_pair(&pair, option->key, value);
    cg_environment_append(CG_OPTIONS_VARIABLE, buffer);
}

static const struct cg_option *option_for(const char *key) {
    struct cg_text error = cg_text_in(message, sizeof message);
    const struct cg_option *option = cg_option_named(key, &error);
    if (option)
        return option;
    static const char *const own_flags[] = {"pinpoint", "simulate", "version"};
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

static bool is_sanitizer_flag(const char *flag) {
    for (size_t i = 0; i < CG_COUNT(translations); i++)
        if (strcmp(flag, translations[i].flag) == 0)
            return true;
    return false;
}

static void translate(struct cg_flags *flags, const char *flag, const char *value) {
    char buffer[ERROR_BYTES];
    struct cg_text choices = cg_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < CG_COUNT(translations); i++) {
        const struct translation *row = &translations[i];
        if (strcmp(flag, row->flag) != 0)
            continue;
        if (!row->value || strcmp(value, row->value) == 0) {
            if (row->key)
                add_option(flags, option_for(row->key), row->value ? row->setting : value);
            return;
        }
        cg_text_format(&choices, "%s%s", choices.length ? " or " : "", row->value);
    }
    cg_fail(CG_STATUS_USAGE, "--%s takes only %s, not '%s'%s", flag, buffer, value,
            strcmp(flag, "tool") == 0 ? ". Run other tools with compute-sanitizer itself." : "");
}

/* Returns the arguments that remain. */
static char **read_flag(struct cg_flags *flags, const char *flag, char **rest) {
    size_t key_length = strcspn(flag, "=");
    char *key = cg_formatted("%.*s", (int)key_length, flag);
    const struct cg_option *option = is_sanitizer_flag(key) ? NULL : option_for(key);
    const char *value;
    if (flag[key_length])
        value = flag + key_length + 1;
    else if (option && option->type == CG_OPTION_FLAG)
        /* In `--exact true`, true is the program; in `--exact true ./app` it is the value. */
        value = rest[0] && rest[1] && is_value_of(option, rest[0]) ? *rest++ : "1";
    else if (rest[0] && !cg_starts_with(rest[0], "--"))
        value = *rest++;
    else
        cg_fail(CG_STATUS_USAGE, "--%s needs a value", key);
    if (option)
        add_option(flags, option, value);
    else
        translate(flags, key, value);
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
        else if (strcmp(flag, "--pinpoint") == 0)
            flags.pinpoint = true;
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

const char *cg_flags_load_options(void) {
    struct cg_text error = cg_text_in(message, sizeof message);
    cg_text_put(&error, CG_OPTIONS_VARIABLE ": ");
    if (!cg_options_parse(&cg_options, getenv(CG_OPTIONS_VARIABLE), &error))
        return message;
    const char *text_log = cg_options.log_file;
    bool is_good = cg_pinpoint_parse(&cg_pinpoint, cg_options.pinpoint_site, &error) &&
                   cg_pattern_check("log_json", cg_options.log_json, true, &error) &&
                   cg_pattern_check("log_file", text_log, !is_ctest_log(text_log), &error);
    return is_good ? NULL : message;
}
