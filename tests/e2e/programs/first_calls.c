/* A library whose constructor makes the first calls of functions that cuguard wraps. Built with
 * _FORTIFY_SOURCE. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *call_wrapped(void *text) {
    char copy[256];
    volatile size_t bytes = sizeof copy;
    memset(copy, 0, bytes);
    snprintf(copy, bytes, "%s", (const char *)text);
    signal(SIGUSR1, SIG_IGN);
    jmp_buf back;
    if (!setjmp(back))
        longjmp(back, 1);
    puts(copy);
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    pthread_t worker;
    if (!getenv("IN_WORKER")) {
        dlopen("libabsent.so", RTLD_NOW);
        call_wrapped(dlerror());
    } else if (pthread_create(&worker, NULL, call_wrapped, "the worker ran") == 0) {
        pthread_join(worker, NULL);
    }
}
