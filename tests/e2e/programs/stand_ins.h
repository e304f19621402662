/* Kernels do not run on the simulator, so it has to be told what the next one would do. On a real
 * driver these do nothing. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

static inline void *simulator_export(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

// How long work for which nobody waits stays queued.
static inline void set_latency(unsigned microseconds) {
    if (void *function = simulator_export("cuguard_simulator_set_latency"))
        ((void (*)(unsigned))function)(microseconds);
}

static inline void next_kernel_faults(int error) {
    if (void *function = simulator_export("cuguard_simulator_next_kernel_faults"))
        ((void (*)(int))function)(error);
}

static inline void next_kernel_writes(void *address, int byte, size_t count) {
    if (void *function = simulator_export("cuguard_simulator_next_kernel_writes"))
        ((void (*)(void *, int, size_t))function)(address, byte, count);
}
