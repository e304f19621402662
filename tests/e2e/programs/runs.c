/* Ways to start other processes, and to end. The variable WAY chooses among the forms of a call. */
#include "common.h"
#include "small_stack.h"

#include <cuda.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_way(const char *name) {
    const char *way = getenv("WAY");
    return way && strcmp(way, name) == 0;
}

/* Each form runs a shell that says what it was given. */
static void leave(void) {
    char *words[] = {"sh", "-c", "echo became $0 $GIVEN", "shell", NULL};
    char *given[] = {"GIVEN=own", NULL};
    OK(setenv("GIVEN", "inherited", true));
    if (is_way("quick_exit"))
        quick_exit(0);
    if (is_way("_exit"))
        _exit(0);
    if (is_way("execv"))
        execv("/bin/sh", words);
    if (is_way("execvp"))
        execvp("sh", words);
    if (is_way("execl"))
        execl("/bin/sh", words[0], words[1], words[2], words[3], NULL);
    if (is_way("execlp"))
        execlp("sh", words[0], words[1], words[2], words[3], NULL);
    if (is_way("execle"))
        execle("/bin/sh", words[0], words[1], words[2], words[3], NULL, given);
    if (is_way("execve"))
        execve("/bin/sh", words, given);
    if (is_way("execvpe"))
        execvpe("sh", words, given);
    if (is_way("fexecve"))
        fexecve(open("/bin/sh", O_RDONLY), words, given);
    if (is_way("execveat"))
        execveat(open("/bin", O_RDONLY), "sh", words, given, 0);
    REQUIRE(false);
}

static void await(pid_t child) {
    REQUIRE(child > 0 && waitpid(child, NULL, 0) == child);
}

SCENARIO(start_driver) {
    TRY(cuInit(pick(1, 0))); /* a bad flag fails with any driver, as all do without a GPU */
}

SCENARIO(end_at_once) {
    _exit(0);
}

SCENARIO(idle) {}

SCENARIO(use_cuda) {
    device_scratch();
}

SCENARIO(store) {
    char *host = NULL;
    OK(cudaMallocHost((void **)&host, BYTES));
    host[pick(BYTES, BYTES - 1)] = 1;
}

SCENARIO(leave) {
    leave();
}

SCENARIO(leave_in_vfork_child) {
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (!child) {
        execve("/bin/true", (char *[]){"true", NULL}, (char *[]){NULL});
        _exit(1);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    await(child);
}

SCENARIO(miss_program) {
    REQUIRE(execlp("no-such-program", "x", NULL) == -1 && errno == ENOENT);
    REQUIRE(execl("/no/such/program", "x", NULL) == -1 && errno == ENOENT);
}

SCENARIO(exec_folder) {
    REQUIRE(execl("/", "x", NULL) == -1 && errno == EACCES);
}

/* Only the kernel can tell that this will fail. */
SCENARIO(exec_too_much) {
    static char argument[8 << 20];
    memset(argument, 'x', sizeof argument - 1);
    REQUIRE(execl("/bin/true", argument, NULL) == -1 && errno == E2BIG);
}

SCENARIO(exit_like_go) {
    syscall(SYS_exit_group, 0);
}

SCENARIO(shell_without_cuguard) {
    OK(clearenv());
    OK(system("exit 0")); // NOLINT(cert-env33-c)
}

/* The child runs the scenarios that follow, and the parent ignores its status. */
SCENARIO(fork_worker) {
    pid_t child = fork();
    if (!child)
        return;
    await(child);
    exit(0);
}

SCENARIO(fork_death_test) {
    pid_t child = fork();
    if (!child)
        abort();
    await(child);
}

static void spawn_self(char *scenario) {
    char *words[] = {"runs", fixed ? "fixed" : "bug", scenario, NULL};
    char *given[] = {NULL, NULL};
    for (char **entry = environ; *entry && is_way("with_search_path"); entry++)
        if (strncmp(*entry, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")) == 0)
            given[0] = *entry;
    pid_t child = 0;
    OK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, words, given));
    await(child);
}

SCENARIO(spawn_worker) {
    spawn_self("store");
}

SCENARIO(spawn_helper) {
    spawn_self("idle");
}

static void *spawn_with_many_variables(void *unused) {
    static char *variables[20001];
    for (size_t i = 0; variables + i < &variables[20000]; i++)
        variables[i] = "A=1";
    pid_t child = 0;
    int status = -1;
    OK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, variables));
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

SCENARIO(spawn_from_small_stack) {
    run_on_small_stack(128 << 10, spawn_with_many_variables);
}

SCENARIO(store_in_heap) {
    static volatile char *block;
    block = malloc(BYTES);
    block[pick(BYTES, 0)] = 1;
}

static int recurse(size_t depth) {
    volatile char frame[PAGE] = {0};
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

SCENARIO(overflow_stack) {
    recurse(pick(1 << 30, 1));
}
