/* Every way in which libc starts another program. Its forms call one another directly, so each
 * needs a wrapper. */
#include "hooks/process/process.h"

#include "hooks/process/inheritance.h"
#include "os/exports.h"
#include "os/os.h"
#include "os/search_path.h"
#include "report/report.h"
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct exec {
    enum {
        BY_PATH,
        BY_SEARCH,
        BY_FOLDER,
        BY_DESCRIPTOR
    } form;
    const char *file;
    char *const *arguments;
    int descriptor, flags;
};

/* The buffer is no larger than it must be, since a child of clone may have little stack. */
static bool is_in_search_path(const char *file) {
    const char *folders = cg_environment("PATH");
    size_t bytes =
        cg_min(strlen(folders ? folders : "") + strlen(file) + sizeof "/usr/bin/", PATH_MAX);
    return cg_find_program(file, alloca(bytes), bytes);
}

/* Programs try one path after another, and each miss must not close the log. */
static bool should_work(const struct exec *exec) {
    if (exec->form == BY_SEARCH)
        return is_in_search_path(exec->file);
    return exec->form == BY_DESCRIPTOR || exec->flags & AT_EMPTY_PATH ||
           cg_is_runnable(exec->descriptor, exec->file);
}

static int run(struct exec exec, char *const *given) {
    bool has_left = should_work(&exec) && cg_process_will_exec();
    char *const *environment = cg_inheritance_complete(exec.file, given);
    cg_signals_bequeath();
    if (exec.form == BY_PATH)
        CG_NEXT(execve)(exec.file, exec.arguments, environment);
    else if (exec.form == BY_SEARCH)
        CG_NEXT(execvpe)(exec.file, exec.arguments, environment);
    else if (exec.form == BY_FOLDER) /* which glibc wraps only since 2.34 */
        syscall(SYS_execveat, exec.descriptor, exec.file, exec.arguments, environment, exec.flags);
    else
        CG_NEXT(fexecve)(exec.descriptor, exec.arguments, environment);
    CG_KEEP_ERRNO;
    cg_signals_take_back();
    if (has_left)
        cg_report_after_failed_exec();
    return -1;
}

CG_EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return run((struct exec){BY_PATH, path, arguments, AT_FDCWD, 0}, environment);
}

CG_EXPORT int execv(const char *path, char *const arguments[]) {
    return run((struct exec){BY_PATH, path, arguments, AT_FDCWD, 0}, environ);
}

CG_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return run((struct exec){BY_SEARCH, file, arguments, AT_FDCWD, 0}, environment);
}

CG_EXPORT int execvp(const char *file, char *const arguments[]) {
    return run((struct exec){BY_SEARCH, file, arguments, AT_FDCWD, 0}, environ);
}

CG_EXPORT int execveat(int folder, const char *path, char *const arguments[],
                       char *const environment[], int flags) {
    return run((struct exec){BY_FOLDER, path, arguments, folder, flags}, environment);
}

CG_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    return run((struct exec){BY_DESCRIPTOR, "a program", arguments, descriptor, 0}, environment);
}

static int run_list(struct exec exec, const char *first, va_list rest, bool has_environment) {
    size_t count = 0;
    va_list ahead;
    va_copy(ahead, rest);
    for (const char *word = first; word; word = va_arg(ahead, const char *))
        count++;
    va_end(ahead);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    exec.arguments = arguments;
    return run(exec, has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_LIST_FORM(name, form, has_environment)                                              \
    CG_EXPORT int name(const char *file, const char *first, ...) {                                 \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result =                                                                               \
            run_list((struct exec){form, file, NULL, AT_FDCWD, 0}, first, rest, has_environment);  \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
DEFINE_LIST_FORM(execl, BY_PATH, false)
DEFINE_LIST_FORM(execle, BY_PATH, true)
DEFINE_LIST_FORM(execlp, BY_SEARCH, false)

#define DEFINE_SPAWN(name)                                                                         \
    CG_EXPORT int name(pid_t *id, const char *file, const posix_spawn_file_actions_t *actions,     \
                       const posix_spawnattr_t *attributes, char *const arguments[],               \
                       char *const environment[]) {                                                \
        environment = cg_inheritance_complete(file, environment);                                  \
        cg_signals_bequeath();                                                                     \
        int error = CG_NEXT(name)(id, file, actions, attributes, arguments, environment);          \
        cg_signals_take_back();                                                                    \
        return error;                                                                              \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

CG_EXPORT int system(const char *command) {
    cg_inheritance_vet("the shell of system()");
    cg_signals_bequeath();
    int status = CG_NEXT(system)(command);
    cg_signals_take_back();
    return status;
}

CG_EXPORT FILE *popen(const char *command, const char *mode) {
    cg_inheritance_vet("the shell of popen()");
    cg_signals_bequeath();
    FILE *stream = CG_NEXT(popen)(command, mode);
    cg_signals_take_back();
    return stream;
}
