#include "report/output/standard_error.h"

#include "os/os.h"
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

static bool leads_to_original(int descriptor) {
    struct stat status;
    return original.was_open && syscall(SYS_fstat, descriptor, &status) == 0 &&
           status.st_dev == original.status.st_dev && status.st_ino == original.status.st_ino &&
           (syscall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int cg_standard_error(void) {
    CG_KEEP_ERRNO;
    if (!original.is_noted)
        original.was_open = syscall(SYS_fstat, STDERR_FILENO, &original.status) == 0;
    original.is_noted = true;
    if (leads_to_original(STDERR_FILENO) || isatty(STDERR_FILENO))
        return STDERR_FILENO;
    /* Whoever redirects it for a while, as pytest does, keeps a copy. */
    for (int descriptor = 0; descriptor < LOW_DESCRIPTORS; descriptor++)
        if (leads_to_original(descriptor))
            return descriptor;
    return -1;
}
