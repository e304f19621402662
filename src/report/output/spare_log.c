#include "report/output/spare_log.h"

#include "os/os.h"
#include "os/spare_descriptors.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC
};

static char path[PATH_MAX];

/* In a shared folder, someone else may have put a file or a link under that name. */
static bool is_private(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
           status.st_uid == geteuid();
}

static int append(void *argument) {
    const struct cg_text *report = argument;
    int file = open(path, OPEN_FLAGS, S_IRUSR | S_IWUSR);
    if (file < 0)
        return errno;
    bool is_ours = is_private(file);
    bool is_written = is_ours && cg_write_all(file, report->bytes, report->length);
    if (is_ours && !is_written && lseek(file, 0, SEEK_END) == 0)
        unlink(path);
    close(file);
    return is_written ? 0 : EIO;
}

static bool append_in(const char *folder, const struct cg_text *report) {
    struct cg_text name = cg_text_in(path, sizeof path);
    cg_text_format(&name, "%s/cuguard-%d.log", folder, getpid());
    return !name.truncated && cg_with_spare_descriptors(append, (void *)report) == 0;
}

void cg_spare_log_append(const struct cg_text *report) {
    static char folder[PATH_MAX];
    if (getauxval(AT_SECURE))
        return;
    bool has_folder = syscall(SYS_getcwd, folder, sizeof folder) > 0 && folder[0] == '/';
    if (!has_folder || !append_in(folder, report))
        append_in("/tmp", report);
}
