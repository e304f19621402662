/* Jobs that never reach their exit. */
#include "common.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE = 4004 /* leaves a guard between the block and a fence */
};

static char *volatile kept;

/* The kernel's store springs no trap, and cuguard does not see this way to ask for it. */
static void overrun(char *block) {
    kept = block;
    REQUIRE(syscall(SYS_getrandom, block, pick(SIZE + 8, SIZE), 0) > 0);
}

static char *pinned(size_t bytes) {
    void *block = NULL;
    OK(cudaMallocHost(&block, bytes));
    return block;
}

SCENARIO(heap) {
    device_scratch();
    overrun(malloc(SIZE));
}

SCENARIO(pinned_block) {
    overrun(pinned(SIZE));
}

SCENARIO(terminate) {
    struct sigaction action;
    REQUIRE(sigaction(SIGTERM, NULL, &action) == 0);
    REQUIRE(action.sa_handler == SIG_DFL && !(action.sa_flags & SA_SIGINFO));
    kill(getpid(), SIGTERM);
    pause();
}

static void die_by_default(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

SCENARIO(terminate_through_handler) {
    REQUIRE(signal(SIGTERM, die_by_default) == SIG_DFL);
    raise(SIGTERM);
}

SCENARIO(survive) {
    sigset_t only;
    int number = 0;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    sigprocmask(SIG_BLOCK, &only, NULL);
    kill(getpid(), SIGTERM);
    REQUIRE(sigwait(&only, &number) == 0 && number == SIGTERM);
    REQUIRE(signal(SIGHUP, SIG_IGN) == SIG_DFL);
    raise(SIGHUP);
}

/* The summary will find no room on standard error. */
SCENARIO(fill_standard_error) {
    int flags = fcntl(STDERR_FILENO, F_GETFL);
    fcntl(STDERR_FILENO, F_SETFL, flags | O_NONBLOCK);
    while (write(STDERR_FILENO, "x", 1) == 1) {
    }
    fcntl(STDERR_FILENO, F_SETFL, flags);
}

static void *churn(void *pages) {
    for (size_t i = 0;; i++) {
        kept = realloc(malloc(i * 37 % 9000 + 1), i * 101 % 300000 + 1);
        free(kept);
        mprotect(pages, PAGE, i % 2 ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
    return NULL;
}

SCENARIO(busy_thread) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, churn, valloc(BYTES)) == 0);
}

SCENARIO(hang) {
    sleep(pick(20, 2));
    raise(SIGKILL);
}
