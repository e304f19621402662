#include "report/output/output.h"

#include "base/lock.h"
#include "base/options.h"
#include "os/arch.h"
#include "os/os.h"
#include "report/launcher.h"
#include "report/output/path_pattern.h"
#include "report/output/shared_file.h"
#include "report/output/standard_error.h"
#include "report/wording/phrases.h"
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1024 * 1024,
    STACK_BYTES = 256 * 1024,
    LINE_BYTES = 2048,
    ERROR_BYTES = 512
};

static struct cg_lock lock;
static CG_THREAD_LOCAL bool is_writing;

struct log {
    const char *option;
    const char *pattern;
    bool is_expanded, has_complained;
    char path[PATH_MAX]; /* empty if there is no log, or its pattern needs a missing variable */
};

static struct log json_log, text_log;
static char start_folder[PATH_MAX];

/* Faults stay deliverable: a blocked one would kill the process without a word. */
static void hold_signals(sigset_t *before) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < CG_COUNT(faults); i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, before);
}

bool cg_output_run(void (*writer)(const void *argument), const void *argument) {
    static _Alignas(16) char stack[STACK_BYTES];
    if (is_writing)
        return false;
    CG_KEEP_ERRNO;
    int cancel_state = 0;
    sigset_t signals;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    hold_signals(&signals);
    is_writing = true;
    cg_lock_ranked(&lock, CG_RANK_OUTPUT);
    cg_call_on_stack(argument, writer, stack + sizeof stack);
    cg_unlock(&lock);
    is_writing = false;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    return true;
}

struct cg_text cg_output_buffer(void) {
    static char buffer[BUFFER_BYTES];
    return cg_text_in(buffer, sizeof buffer);
}

bool cg_output_has_colour(void) {
    if (cg_options.color != CG_COLOR_AUTO)
        return cg_options.color == CG_COLOR_ALWAYS;
    if (text_log.pattern)
        return false;
    const char *refusal = cg_environment("NO_COLOR");
    const char *terminal = cg_environment("TERM");
    return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(cg_standard_error());
}

bool cg_output_has_log(void) {
    return json_log.pattern;
}

/* Named at first use, so that a worker may set its own variables. */
static bool has_path(struct log *log) {
    if (!log->pattern || log->is_expanded)
        return log->path[0];
    log->is_expanded = true;
    static char expansion[PATH_MAX];
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    struct cg_text expanded = cg_text_in(expansion, sizeof expansion);
    struct cg_text path = cg_text_in(log->path, sizeof log->path);
    if (!cg_pattern_expand(&expanded, log->pattern, &error))
        cg_output_alert("%s=%s: %s", log->option, log->pattern, message);
    else if (expansion[0] != '/' && start_folder[0])
        cg_text_format(&path, "%s/%s", start_folder, expansion);
    else
        cg_text_put(&path, expansion);
    return log->path[0];
}

static bool append(struct log *log, const struct cg_text *lines) {
    if (!has_path(log))
        return false;
    const char *failure = cg_shared_file_append(log->path, lines);
    if (failure && !log->has_complained)
        cg_output_alert("WARNING: cannot write the log %s: %s. Findings still appear here.",
                        log->path, failure);
    log->has_complained |= failure != NULL;
    return !failure;
}

static void show(const struct cg_text *text) {
    if (!cg_write_all(cg_standard_error(), text->bytes, text->length))
        cg_launcher_show(text);
}

static void write_text_locked(const void *text) {
    if (!append(&text_log, text))
        show(text);
}

void cg_output_text(const struct cg_text *text) {
    if (!text_log.pattern || !cg_output_run(write_text_locked, text))
        write_text_locked(text);
}

const char *cg_output_report(const struct cg_text *report) {
    if (append(&text_log, report))
        return text_log.path;
    show(report);
    return NULL;
}

void cg_output_records(const struct cg_text *records) {
    append(&json_log, records);
}

void cg_output_say(bool is_alert, const char *format, ...) {
    char buffer[LINE_BYTES];
    struct cg_text line = cg_text_in(buffer, sizeof buffer - 1);
    cg_text_format(&line, CG_LINE_PREFIX, getpid());
    va_list arguments;
    va_start(arguments, format);
    cg_text_vformat(&line, format, arguments);
    va_end(arguments);
    cg_phrase_spell_out(&line, 0, (const char *const[]){"\n", NULL});
    line.capacity++; /* even a line that was cut has its end */
    cg_text_put(&line, "\n");
    (is_alert ? show : cg_output_text)(&line);
}

static void start_log(struct log *log, const char *option, const char *pattern) {
    char message[ERROR_BYTES];
    struct cg_text error = cg_text_in(message, sizeof message);
    /* The command has looked already, when the file may still have been its standard output. */
    if (!cg_pattern_check(option, pattern, !cg_environment(CG_LAUNCHED_VARIABLE), &error)) {
        cg_output_alert("%s", message);
        cg_exit(CG_STATUS_USAGE);
    }
    log->option = option;
    log->pattern = pattern[0] ? pattern : NULL;
}

void cg_output_start(void) {
    cg_standard_error();
    cg_pages_hold_reserve();
    start_log(&json_log, "log_json", cg_options.log_json);
    start_log(&text_log, "log_file", cg_options.log_file);
    if ((json_log.pattern || text_log.pattern) && !getcwd(start_folder, sizeof start_folder))
        start_folder[0] = '\0';
}

void cg_output_require_paths(void) {
    if ((json_log.pattern && !has_path(&json_log)) || (text_log.pattern && !has_path(&text_log)))
        cg_exit(CG_STATUS_USAGE);
}

void cg_output_after_fork(void) {
    json_log.is_expanded = text_log.is_expanded = false;
}
