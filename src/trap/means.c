#include "trap/means.h"

#include "os/arch.h"
#include "os/os.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 8192
};

/* 0 if it cannot be read. */
static long status_field(const char *name) {
    CG_KEEP_ERRNO;
    char status[STATUS_BYTES] = {0};
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    syscall(SYS_read, file, status, sizeof status - 1);
    syscall(SYS_close, file);
    const char *field = strstr(status, name);
    return field ? strtol(field + strlen(name), NULL, 10) : 0;
}

bool cg_is_traced(void) {
    return status_field("\nTracerPid:");
}

const char *cg_watchpoints_obstacle(void) {
    struct utsname system;
    if (!CG_CAN_STEP) /* they fire before the instruction there, which then never gets past */
        return "they need x86-64";
    /* An older one may lose a watchpoint's signal, or kill a thread that has blocked it. */
    if (uname(&system) != 0 || strverscmp(system.release, "6.1") < 0)
        return "they need Linux 6.1";
    if (cg_is_traced())
        return "a debugger or tracer is attached";
    return status_field("\nSeccomp:") ? "a seccomp filter might kill the process for asking" : NULL;
}
