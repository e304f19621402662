#pragma once

#include "scenario.h"

#include <pthread.h>

/* Runs the work to its end in a thread whose stack has that size. */
static inline void run_on_small_stack(size_t bytes, void *(*work)(void *)) {
    pthread_t worker;
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, bytes));
    OK(pthread_create(&worker, &attributes, work, NULL));
    OK(pthread_join(worker, NULL));
}
