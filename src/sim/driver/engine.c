#include "sim/driver/engine.h"
#include "sim/driver/call.h"
#include "sim/driver/queue.h"
#include "sim/simulator.h"
#include <pthread.h>
#include <signal.h>
#include <time.h>

enum {
    SHORTEST_NAP_US = 20,
    LONGEST_NAP_US = 5000 /* it outlasts its work by as much, or each copy might start a thread */
};

static _Atomic unsigned latency_us = 1000000;
static uint64_t last_queued_us;
static bool is_running;

void cuguard_simulator_set_latency(unsigned microseconds) {
    latency_us = microseconds;
}

static uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void nap(void) {
    long length_us = SHORTEST_NAP_US + latency_us / 4;
    if (length_us > LONGEST_NAP_US)
        length_us = LONGEST_NAP_US;
    nanosleep(&(struct timespec){.tv_nsec = length_us * 1000}, NULL);
}

/* It must end, since a process whose main thread has called pthread_exit waits for it. */
static void *run(void *unused) {
    for (bool goes_on = true; goes_on; cg_sim_leave(CUDA_SUCCESS)) {
        nap();
        bool is_shut_down = cg_sim_enter(CG_SIM_INIT, false);
        uint64_t now = now_us();
        goes_on = !is_shut_down &&
                  (cg_sim_queue_run_old(now, latency_us) || now - last_queued_us < LONGEST_NAP_US);
        is_running = goes_on;
    }
    return unused;
}

uint64_t cg_sim_engine_start(void) {
    if (!is_running) {
        /* The program's signals must keep going to its own threads. */
        sigset_t all, programs;
        pthread_t thread;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &programs);
        is_running = pthread_create(&thread, NULL, run, NULL) == 0;
        pthread_sigmask(SIG_SETMASK, &programs, NULL);
        if (is_running)
            pthread_detach(thread);
    }
    return last_queued_us = now_us();
}
