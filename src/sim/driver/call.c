#include "sim/driver/call.h"
#include "sim/driver/context.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

CUresult cg_sim_fault;
int cg_sim_device_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool initialised, forked;
static atomic_bool has_shut_down;
static _Thread_local bool per_thread_call, in_host_function;

CUresult cg_sim_enter(enum cg_sim_need need, bool per_thread) {
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    per_thread_call = per_thread;
    if (need >= CG_SIM_INIT)
        CG_SIM_TRY(cg_sim_refuse_after_exit());
    if (need >= CG_SIM_INIT && !initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (need < CG_SIM_HEALTH)
        return CUDA_SUCCESS;
    if (in_host_function)
        return CUDA_ERROR_NOT_PERMITTED;
    if (need == CG_SIM_CONTEXT)
        CG_SIM_TRY(cg_sim_context_check());
    return cg_sim_fault;
}

CUresult cg_sim_leave(CUresult result) {
    if (!forked)
        pthread_mutex_unlock(&lock);
    return result;
}

bool cg_sim_is_per_thread_call(void) {
    return per_thread_call;
}

void cg_sim_call_out(void (*function)(void *), void *argument) {
    in_host_function = true;
    pthread_mutex_unlock(&lock);
    function(argument);
    pthread_mutex_lock(&lock);
    in_host_function = false;
}

void cg_sim_sleep(bool briefly) {
    if (!briefly) {
        pthread_cond_wait(&changed, &lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&changed, &lock, &until);
}

void cg_sim_wake(void) {
    pthread_cond_broadcast(&changed);
}

uint64_t cg_sim_new_id(void) {
    static uint64_t last;
    return ++last;
}

/* CUDA does not survive fork, and the lock may have been held across it. */
static void refuse_in_child(void) {
    forked = true;
}

static void shut_down(void) {
    has_shut_down = true;
}

CUresult cg_sim_refuse_after_exit(void) {
    return has_shut_down ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

/* The list ends at an empty or negative entry. Any other names a device, so that a list written
 * for the machine's real GPUs works too. */
static int count_visible(const char *list) {
    int count = 0;
    while (count < CG_SIM_DEVICES && (!list || !strchr("-,", *list))) {
        count++;
        if (list)
            list = strchr(list, ',') ? strchr(list, ',') + 1 : "";
    }
    return count;
}

static CUresult initialise(unsigned flags) {
    CG_SIM_TRY(cg_sim_refuse_after_exit());
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (initialised)
        return CUDA_SUCCESS;
    cg_sim_device_count = count_visible(getenv("CUDA_VISIBLE_DEVICES"));
    if (!cg_sim_device_count)
        return CUDA_ERROR_NO_DEVICE;
    pthread_atfork(NULL, NULL, refuse_in_child);
    atexit(shut_down);
    initialised = true;
    return CUDA_SUCCESS;
}

CG_SIM_DEFINE(CG_SIM_NOTHING, false, cuInit, (unsigned flags), initialise(flags));
