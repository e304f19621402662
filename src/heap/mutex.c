#include "heap/mutex.h"

#include <pthread.h>
#include <unistd.h>

/* While this thread is in fork: the parent. */
static CG_THREAD_LOCAL pid_t forking_process;

static void before_fork(void) {
    forking_process = getpid();
}

static void in_parent(void) {
    forking_process = 0;
}

static void in_child(void) {
    forking_process = 0;
    cg_locks_after_fork();
}

void cg_mutexes_watch_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

bool cg_mutex_enter(struct cg_mutex *mutex) {
    if (CG_UNLIKELY(forking_process) && forking_process != getpid())
        in_child(); /* a handler older than ours allocates */
    cg_lock(&mutex->lock);
    bool was_left = !atomic_load_explicit(&mutex->is_entered, memory_order_relaxed);
    atomic_store_explicit(&mutex->is_entered, true, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    return was_left;
}

void cg_mutex_leave(struct cg_mutex *mutex) {
    atomic_store_explicit(&mutex->is_entered, false, memory_order_release);
    cg_unlock(&mutex->lock);
}
