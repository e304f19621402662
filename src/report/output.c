#include "report/output.h"

#include "base/lock.h"
#include "base/options.h"
#include "base/os.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 * 1024,
    LINE_BYTES = 1024
};

static struct cg_lock lock;
static CG_THREAD_LOCAL bool is_writing;
static int saved_errno, saved_cancel_state;
static char log_path[PATH_MAX];

bool cg_output_begin(void) {
    if (is_writing)
        return false;
    is_writing = true;
    cg_lock(&lock);
    saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
    return true;
}

void cg_output_end(void) {
    int cancel_state = saved_cancel_state;
    errno = saved_errno;
    cg_unlock(&lock);
    is_writing = false;
    pthread_setcancelstate(cancel_state, NULL);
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
