#include "report/output/shared_file.h"

#include "os/libc_words.h"
#include "os/os.h"
#include "os/spare_descriptors.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
    WRITE_FAILED = -1,
    NOT_A_LOG = -2,
    HEAD_BYTES = 128,
    SHORTEST_LINE_BYTES = 32,
    LOCK_PATIENCE_MS = 3000,
    LOCK_RETRY_US = 500
};

static bool set_lock(int file, short type) {
    return fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET}) == 0;
}

/* O_APPEND is not atomic on NFS, nor is a long write to a pipe. The wait is bounded, since the
 * holder may be stopped; some file systems have no locks at all. */
static void try_to_lock(int file) {
    uint64_t deadline_ns = cg_now_ns() + (uint64_t)LOCK_PATIENCE_MS * 1000000;
    while (!set_lock(file, F_WRLCK) && (errno == EAGAIN || errno == EACCES) &&
           cg_now_ns() < deadline_ns)
        cg_sleep_us(LOCK_RETRY_US);
}

/* Returns how many bytes it read: none, unless that is a regular file. */
static size_t peek(const char *path, off_t offset, int whence, char *bytes, size_t count) {
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int file = is_regular ? open(path, O_RDONLY | OPEN_FLAGS) : -1;
    if (file < 0)
        return 0;
    ssize_t got = lseek(file, offset, whence) < 0 ? 0 : read(file, bytes, count);
    close(file);
    return got > 0 ? (size_t)got : 0;
}

static bool is_open_as(int descriptor, const struct stat *file) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool cg_shared_file_is_foreign(const char *path, bool is_json) {
    struct stat status;
    char head[HEAD_BYTES] = "";
    size_t got = peek(path, 0, SEEK_SET, head, sizeof head - 1);
    if (!got || stat(path, &status) != 0 || is_open_as(STDOUT_FILENO, &status) ||
        is_open_as(STDERR_FILENO, &status))
        return false;
    const char *opening = is_json ? "{\"type\":" : "==";
    bool is_cut_off = got < SHORTEST_LINE_BYTES && !strchr(head, '}');
    return memcmp(head, opening, cg_min(got, strlen(opening))) != 0 ||
           !(is_cut_off || strstr(head, is_json ? "\"version\":" : "== "));
}

struct addition {
    const char *path;
    const struct cg_text *lines;
};

/* Opened for each write: the program may close or reuse any descriptor that we kept. */
static int append(void *argument) {
    const struct addition *addition = argument;
    const char *path = addition->path;
    const struct cg_text *lines = addition->lines;
    if (cg_shared_file_is_foreign(path, lines->bytes[0] == '{'))
        return NOT_A_LOG;
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | OPEN_FLAGS, 0666);
    if (file < 0)
        return errno;
    try_to_lock(file);
    char last = '\n'; /* a process that was killed while writing leaves another */
    peek(path, -1, SEEK_END, &last, 1);
    bool is_written = (last == '\n' || cg_write_all(file, "\n", 1)) &&
                      cg_write_all(file, lines->bytes, lines->length);
    set_lock(file, F_UNLCK); /* closing is not enough if another thread has forked */
    close(file);
    return is_written ? 0 : WRITE_FAILED;
}

const char *cg_shared_file_append(const char *path, const struct cg_text *lines) {
    int error = cg_with_spare_descriptors(append, &(struct addition){path, lines});
    if (error == NOT_A_LOG)
        return "it holds something else";
    if (error == WRITE_FAILED)
        return "the write failed; is the disk full?";
    return error ? cg_error_description(error) : NULL;
}
