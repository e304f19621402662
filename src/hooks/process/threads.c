#include "hooks/process/threads.h"

#include "asan/asan.h"
#include "canary/stack_top.h"
#include "hooks/process/signal_mask.h"
#include "hooks/process/signal_stack.h"
#include "os/exports.h"
#include "os/thread.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct start {
    void *(*routine)(void *);
    void *argument;
    bool believes_faults_blocked;
};

void cg_thread_prepare(void) {
    cg_thread_learn_stack();
    cg_signal_stack_prepare();
    cg_signal_mask_prepare();
    cg_stack_top_keep();
}

CG_NOINLINE static struct start begin_thread(struct start *handed) {
    struct start start = *handed;
    cg_believes_faults_blocked = start.believes_faults_blocked;
    cg_thread_prepare();
    free(handed);
    errno = 0;
    return start;
}

static void *run_thread(void *handed) {
    struct start start = begin_thread(handed);
    return start.routine(start.argument);
}

CG_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument) {
    __typeof__(pthread_create) *create = CG_NEXT(pthread_create);
    struct start *start = cg_asan_is_present() ? NULL : malloc(sizeof *start);
    if (!start)
        return create(thread, attributes, routine, argument);
    *start = (struct start){routine, argument, cg_believes_faults_blocked};
    int error = create(thread, attributes, run_thread, start);
    if (error)
        free(start);
    return error;
}
