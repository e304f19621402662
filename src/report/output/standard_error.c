#include "report/output/standard_error.h"

#include "os/os.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOW_DESCRIPTORS = 256
};

static struct {
    _Atomic bool is_noted;
    bool was_open;
    struct stat status;
} original;

void cg_standard_error_start(void) {
    if (original.is_noted)
        return;
    int saved_errno = errno;
    original.was_open = syscall(SYS_fstat, STDERR_FILENO, &original.status) == 0;
    original.is_noted = true;
    errno = saved_errno;
}

static bool leads_to_original(int descriptor) {
    struct stat status;
    return original.was_open && syscall(SYS_fstat, descriptor, &status) == 0 &&
           status.st_dev == original.status.st_dev && status.st_ino == original.status.st_ino &&
           (syscall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* Whoever redirects it for a while, as pytest does, keeps a copy. */
static int find_descriptor(void) {
    if (leads_to_original(STDERR_FILENO) || isatty(STDERR_FILENO))
        return STDERR_FILENO;
    for (int descriptor = 0; descriptor < LOW_DESCRIPTORS; descriptor++)
        if (leads_to_original(descriptor))
            return descriptor;
    return -1;
}

int cg_standard_error_descriptor(void) {
    cg_standard_error_start();
    int saved_errno = errno;
    int descriptor = find_descriptor();
    errno = saved_errno;
    return descriptor;
}

bool cg_standard_error_write(const struct cg_text *text) {
    int descriptor = cg_standard_error_descriptor();
    return descriptor >= 0 && cg_write_all(descriptor, text->bytes, text->length);
}
