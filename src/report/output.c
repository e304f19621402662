#include "report/output.h"

#include "base/arch.h"
#include "base/lock.h"
#include "base/options.h"
#include "base/os.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 * 1024,
    STACK_BYTES = 256 * 1024,
    LINE_BYTES = 1024
};

static struct cg_lock lock;
static CG_THREAD_LOCAL bool is_writing;
static char log_path[PATH_MAX];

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
    int saved_errno = errno;
    int cancel_state = 0;
    sigset_t signals;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    hold_signals(&signals);
    is_writing = true;
    cg_lock(&lock);
    cg_call_on_stack(argument, writer, stack + sizeof stack);
    cg_unlock(&lock);
    is_writing = false;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return true;
}

struct cg_text cg_output_buffer(void) {
    static char buffer[BUFFER_BYTES];
    return cg_text_in(buffer, sizeof buffer);
}

bool cg_output_has_colour(void) {
    if (cg_options.color != CG_COLOR_AUTO)
        return cg_options.color == CG_COLOR_ALWAYS;
    const char *refusal = cg_environment("NO_COLOR");
    const char *terminal = cg_environment("TERM");
    return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(STDERR_FILENO);
}

bool cg_output_has_log(void) {
    return log_path[0];
}

void cg_output_text(const struct cg_text *text) {
    cg_write_all(STDERR_FILENO, text->bytes, text->length);
}

void cg_output_line(const char *format, ...) {
    char buffer[LINE_BYTES];
    struct cg_text line = cg_text_in(buffer, sizeof buffer - 1);
    cg_text_format(&line, "==%d== cuguard: ", getpid());
    va_list arguments;
    va_start(arguments, format);
    cg_text_vformat(&line, format, arguments);
    va_end(arguments);
    line.capacity++;
    cg_text_put(&line, "\n");
    cg_output_text(&line);
}

/* Opened for each write: the program may close or reuse any descriptor that we kept. */
void cg_output_records(const struct cg_text *records) {
    static bool has_complained;
    if (!cg_output_has_log())
        return;
    int log =
        open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    const char *reason = log < 0 ? strerrordesc_np(errno) : "the write failed; is the disk full?";
    bool written = log >= 0 && cg_write_all(log, records->bytes, records->length);
    if (log >= 0)
        close(log);
    if (written || has_complained)
        return;
    has_complained = true;
    cg_output_line("WARNING: cannot write the log %s: %s. Findings still appear here.", log_path,
                   reason);
}

void cg_output_start(void) {
    const char *path = cg_options.log_json;
    char folder[PATH_MAX];
    struct cg_text text = cg_text_in(log_path, sizeof log_path);
    if (path[0] && path[0] != '/' && getcwd(folder, sizeof folder))
        cg_text_format(&text, "%s/", folder);
    cg_text_put(&text, path);
}
