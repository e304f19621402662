#include "os/tasks.h"

#include "os/os.h"
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc tells the kernel of one field in each descriptor: the head of its robust mutexes. It is 0
 * for a thread that has yet to start, or has ended. */
static bool find_robust_list(int id, uintptr_t *head) {
    size_t bytes = 0;
    *head = 0;
    return syscall(SYS_get_robust_list, id, head, &bytes) == 0 || errno == ESRCH;
}

static bool visit_folder(long folder, cg_task_visitor *visit, void *argument) {
    uintptr_t own_head = 0;
    if (!find_robust_list(0, &own_head) || !own_head)
        return false;
    _Alignas(struct dirent64) char entries[2048];
    long count = 0;
    bool has_met_self = false; /* not if /proc belongs to another PID namespace */
    while ((count = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < count;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            at += entry->d_reclen;
            int id = (int)strtol(entry->d_name, NULL, 10);
            uintptr_t head = 0;
            if (id && !find_robust_list(id, &head))
                return false;
            has_met_self |= head == own_head;
            if (head && !visit(id, head - own_head + (uintptr_t)pthread_self(), argument))
                return false;
        }
    }
    return count == 0 && has_met_self;
}

/* libc's wrappers would let a thread be cancelled here, with its callers' locks held. */
bool cg_tasks_each(cg_task_visitor *visit, void *argument) {
    CG_KEEP_ERRNO;
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    bool is_whole = folder >= 0 && visit_folder(folder, visit, argument);
    if (folder >= 0)
        syscall(SYS_close, folder);
    return is_whole;
}
