#include "cli/sanitizer.h"

#include "base/os.h"
#include "cli/support.h"
#include "report/path_pattern.h"
#include "report/shared_file.h"
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES = 128
};

/* A row with no value takes any. */
static const struct {
    const char *flag, *value;
    struct cg_setting setting;
} translations[] = {
    {"tool", "memcheck", {"sanitizer_lines", "1"}}, {"leak-check", "full", {"leaks", "full"}},
    {"leak-check", "no", {"leaks", "off"}},         {"error-exitcode", NULL, {"exitcode", NULL}},
    {"target-processes", "all", {NULL, NULL}},
};

bool cg_sanitizer_has_flag(const char *flag) {
    for (size_t i = 0; i < CG_COUNT(translations); i++)
        if (strcmp(flag, translations[i].flag) == 0)
            return true;
    return false;
}

struct cg_setting cg_sanitizer_translate(const char *flag, const char *value) {
    char buffer[LINE_BYTES];
    struct cg_text choices = cg_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < CG_COUNT(translations); i++) {
        if (strcmp(flag, translations[i].flag) != 0)
            continue;
        if (!translations[i].value)
            return (struct cg_setting){translations[i].setting.key, value};
        if (strcmp(value, translations[i].value) == 0)
            return translations[i].setting;
        cg_text_format(&choices, "%s%s", choices.length ? " or " : "", translations[i].value);
    }
    cg_fail(CG_STATUS_USAGE, "--%s takes only %s, not '%s'%s", flag, buffer, value,
            strcmp(flag, "tool") == 0 ? ". Run other tools with compute-sanitizer itself." : "");
}

bool cg_sanitizer_is_ctest_log(const char *path) {
    return fnmatch("*/Testing/Temporary/MemoryChecker.*.log", path, 0) == 0;
}

void cg_sanitizer_empty_log(const char *path) {
    int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (log < 0)
        cg_fail(CG_STATUS_USAGE, "cannot write the log %s: %s", path, strerror(errno));
    close(log);
}

static bool append_to_log(const char *pattern, const struct cg_text *line) {
    char buffer[PATH_MAX];
    char ignored_message[1];
    struct cg_text path = cg_text_in(buffer, sizeof buffer);
    struct cg_text error = cg_text_in(ignored_message, sizeof ignored_message);
    return !strstr(pattern, "%p") && cg_pattern_expand(&path, pattern, &error) &&
           !cg_shared_file_append(path.bytes, line);
}

void cg_sanitizer_write_summary(const struct cg_options *options, unsigned long findings) {
    char buffer[LINE_BYTES];
    struct cg_text line = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&line, "========= ERROR SUMMARY: %lu error%s\n", findings,
                   findings == 1 ? "" : "s");
    if (!options->log_file[0] || !append_to_log(options->log_file, &line))
        cg_write_all(STDERR_FILENO, line.bytes, line.length);
}
