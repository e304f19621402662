/* Prints what a program can see of SIGSEGV and SIGTRAP as it blocks and ignores them. With
 * TRAPS_MUST_ARRIVE, it also requires that the kernel would deliver both at each step. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-signal-handler,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

#define REQUIRE(truth) ((truth) ? (void)0 : (puts("failed: " #truth), exit(1)))

static sigset_t none, all, both;
static sigjmp_buf resume;
static ucontext_t outer, inner;
static volatile char *fence;
static char *self;

static void require_traps_to_arrive(int number) {
    sigset_t real = none;
    void *action[4];
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &real, 8);
    syscall(SYS_rt_sigaction, number, NULL, action, 8);
    REQUIRE(!sigismember(&real, number) && action[0] != SIG_IGN && action[0] != SIG_DFL);
}

static void *show(void *step) {
    sigset_t mask, pending;
    sigpending(&pending);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    printf("%s:", (const char *)step);
    for (int number = SIGTRAP; number <= SIGSEGV; number += SIGSEGV - SIGTRAP) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf(" blocked %d pending %d ignored %d;", sigismember(&mask, number),
               sigismember(&pending, number), action.sa_handler == SIG_IGN);
    }
    puts("");
    return NULL;
}

/* The kernel is asked first, since cuguard puts the mask right when libc is. */
static void *check(void *step) {
    if (getenv("TRAPS_MUST_ARRIVE")) {
        require_traps_to_arrive(SIGSEGV);
        require_traps_to_arrive(SIGTRAP);
    }
    return show(step);
}

static void handle(int number, void (*handler)(int), const sigset_t *mask) {
    struct sigaction action = {.sa_handler = handler, .sa_mask = *mask}, seen;
    REQUIRE(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &seen) == 0);
    REQUIRE(seen.sa_handler == handler && !(seen.sa_flags & SA_SIGINFO) &&
            sigismember(&seen.sa_mask, SIGSEGV) == sigismember(mask, SIGSEGV));
}

static void checks(int number) {
    printf("signal %d ", number);
    check("in its handler");
}

static void blocks(int number) {
    sigprocmask(SIG_BLOCK, &both, NULL);
    checks(number);
}

static void raises_trap(int number) {
    checks(number);
    raise(SIGTRAP);
    show("raised");
}

static void jumps(int number) {
    checks(number);
    siglongjmp(resume, 1);
}

static void switches(int number) {
    checks(number);
    setcontext(&outer);
}

static void faults(int number) {
    checks(number);
    *fence = 1;
}

static void in_thread(void *(*routine)(void *), void *step, const sigset_t *mask) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (mask)
        pthread_attr_setsigmask_np(&attributes, mask);
    REQUIRE(pthread_create(&thread, &attributes, routine, step) == 0);
    pthread_join(thread, NULL);
}

static void handlers(void) {
    handle(SIGTRAP, checks, &none);
    raise(SIGTRAP);
    handle(SIGUSR1, raises_trap, &all);
    raise(SIGUSR1);
    check("returned");
    REQUIRE(signal(SIGUSR1, blocks) == raises_trap);
    raise(SIGUSR1);
    check("returned from blocking");
    sigset_t all_but_one = all;
    sigdelset(&all_but_one, SIGUSR1);
    REQUIRE(signal(SIGUSR1, checks) == blocks);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGUSR1);
    sigsuspend(&all_but_one);
}

static void coroutine(void) {
    check("coroutine");
    swapcontext(&inner, &outer);
}

static void leaving(void) {
    handle(SIGSEGV, jumps, &none);
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(resume, 1))
            *fence = 1;
    check("jumped");
    handle(SIGSEGV, switches, &none);
    static volatile int rounds;
    getcontext(&outer);
    if (rounds++ < 2)
        *fence = 1;
    check("switched");
    static char stack[1 << 17];
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_sigmask = all;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
    check("swapped");
    sigprocmask(SIG_BLOCK, &both, NULL);
    if (!sigsetjmp(resume, 1)) {
        sigprocmask(SIG_UNBLOCK, &both, NULL);
        siglongjmp(resume, 1);
    }
}

static void *send_to_process(void *step) {
    kill(getpid(), SIGSEGV);
    return step;
}

static void pending(void) {
    handle(SIGTRAP, checks, &none);
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGTRAP);
    in_thread(check, "another thread", NULL);
    sigprocmask(SIG_SETMASK, &all, NULL);
    show("raised");
    sigsuspend(&none);
    in_thread(send_to_process, NULL, NULL);
    siginfo_t info;
    while (sigwaitinfo(&both, &info) < 0)
        REQUIRE(errno == EINTR);
    printf("signal %d, code %d, own %d\n", info.si_signo, info.si_code, info.si_pid == getpid());
    check("taken");
    raise(SIGSEGV);
    struct signalfd_siginfo record;
    REQUIRE(read(signalfd(-1, &both, 0), &record, sizeof record) > 0);
    printf("read %u\n", record.ssi_signo);
    raise(SIGTRAP);
    sigprocmask(SIG_UNBLOCK, &both, NULL);
}

static void children(void) {
    char *arguments[] = {self, "child", NULL};
    signal(SIGTRAP, SIG_IGN);
    raise(SIGTRAP);
    sigprocmask(SIG_BLOCK, &both, NULL);
    in_thread(check, "thread", NULL);
    in_thread(check, "thread with a mask", &none);
    pid_t child;
    REQUIRE(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0 && wait(NULL) == child);
    check("spawned");
    execv("/absent", arguments);
    check("failed to exec");
    if (fork() == 0) {
        check("forked");
        execv(self, arguments);
    }
    wait(NULL);
    handle(SIGSEGV, checks, &none);
    if (vfork() == 0) {
        signal(SIGSEGV, SIG_DFL);
        _exit(0);
    }
    REQUIRE(signal(SIGSEGV, SIG_DFL) == checks);
}

static void raw_unblocking(void) {
    handle(SIGSEGV, jumps, &none);
    sigprocmask(SIG_BLOCK, &all, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, 8);
    if (!sigsetjmp(resume, 1))
        *fence = 1;
}

static void blocked_fault(void) {
    handle(SIGSEGV, jumps, &none);
    sigprocmask(SIG_BLOCK, &both, NULL);
    if (!sigsetjmp(resume, 1))
        *fence = 1;
}

static void ignored_fault(void) {
    signal(SIGSEGV, SIG_IGN);
    faults(0);
}

static void nested_fault(void) {
    handle(SIGSEGV, faults, &none);
    *fence = 1;
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"handlers", handlers},
        {"leaving", leaving},
        {"pending", pending},
        {"children", children},
        {"raw_unblocking", raw_unblocking},
        {"blocked_fault", blocked_fault},
        {"ignored_fault", ignored_fault},
        {"nested_fault", nested_fault},
    };
    REQUIRE(count == 2);
    self = words[0];
    setvbuf(stdout, NULL, _IONBF, 0);
    fence = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigfillset(&all);
    sigaddset(&both, SIGSEGV);
    sigaddset(&both, SIGTRAP);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strcmp(words[1], parts[i].name) == 0)
            parts[i].run();
    check("end");
}

// NOLINTEND(bugprone-signal-handler,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
