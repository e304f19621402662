#include "cli/input.h"

#include "cli/support.h"
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_ready(int descriptor, short events) {
    return poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, 0) != 0;
}

static int watch_traffic(int pipe_end) {
    int watcher = inotify_init1(IN_CLOEXEC);
    char *path = cg_formatted("/proc/self/fd/%d", pipe_end);
    bool is_watching = inotify_add_watch(watcher, path, IN_ACCESS | IN_MODIFY) >= 0;
    free(path);
    if (!is_watching)
        close(watcher);
    return is_watching ? watcher : -1;
}

/* Some systems accept the watch and then say nothing, which would pass for an idle pipe. */
static bool shows_traffic(void) {
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    int watcher = watch_traffic(ends[0]);
    bool is_shown = watcher >= 0 && write(ends[1], "", 1) == 1 && is_ready(watcher, POLLIN);
    close(watcher);
    close(ends[0]);
    close(ends[1]);
    return is_shown;
}

static bool is_empty(void) {
    int bytes;
    return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && !bytes;
}

struct cg_input cg_input_mark(void) {
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || isatty(STDIN_FILENO) ||
        (is_ready(STDIN_FILENO, POLLRDHUP) && is_empty()))
        return (struct cg_input){.needs_nothing = true};
    /* CI jobs and ssh leave a pipe open that nothing is ever sent through. */
    int traffic = S_ISFIFO(status.st_mode) && shows_traffic() ? watch_traffic(STDIN_FILENO) : -1;
    if (traffic >= 0 && !is_empty()) {
        close(traffic);
        traffic = -1;
    }
    return (struct cg_input){.start = lseek(STDIN_FILENO, 0, SEEK_CUR), .traffic = traffic};
}

bool cg_input_rewind(const struct cg_input *input) {
    if (input->needs_nothing)
        return true;
    if (input->start >= 0)
        return lseek(STDIN_FILENO, input->start, SEEK_SET) == input->start;
    return input->traffic >= 0 && !is_ready(input->traffic, POLLIN);
}
