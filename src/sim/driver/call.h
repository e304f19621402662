/* What every entry does before and after its work. One lock covers the whole driver; every other
 * function in this folder expects it held. */
#pragma once
#include "sim/entries.h"
#include <stdbool.h>
#include <stdint.h>

/* What must hold for an entry to run; each level includes those before it. */
enum cg_sim_need {
    CG_SIM_NOTHING,
    CG_SIM_INIT,
    CG_SIM_HEALTH, /* no sticky error, and not in a host function */
    CG_SIM_CONTEXT,
};

/* The sticky error. It is never cleared. */
extern CUresult cg_sim_fault;

/* Those that CUDA_VISIBLE_DEVICES leaves. */
extern int cg_sim_device_count;

static inline bool cg_sim_is_device(CUdevice device) {
    return device >= 0 && device < cg_sim_device_count;
}

#define CG_SIM_ON_DEVICE(result) (cg_sim_is_device(device) ? (result) : CUDA_ERROR_INVALID_DEVICE)

/* Call cg_sim_leave whatever this returns. `per_thread` says what stream 0 means in this call. */
CUresult cg_sim_enter(enum cg_sim_need need, bool per_thread);
CUresult cg_sim_leave(CUresult result);
bool cg_sim_is_per_thread_call(void);
/* An error once the exit handler that cuInit registers has run. Needs no lock. */
CUresult cg_sim_refuse_after_exit(void);

/* Runs a host function without the lock; CUDA calls made in it fail. */
void cg_sim_call_out(void (*function)(void *), void *argument);

/* Gives up the lock until cg_sim_wake, or for a millisecond at most if `briefly`. */
void cg_sim_sleep(bool briefly);
void cg_sim_wake(void);

/* A number that is never given twice. */
uint64_t cg_sim_new_id(void);

#define CG_SIM_DEFINE(need, per_thread, name, parameters, ...)                                     \
    CUresult name parameters {                                                                     \
        CUresult refusal = cg_sim_enter(need, per_thread);                                         \
        return cg_sim_leave(refusal ? refusal : (__VA_ARGS__));                                    \
    }                                                                                              \
    _Static_assert(true, "takes the semicolon")

/* Define an export from its parameters and one expression. ENTRY and TWINS need a context. */
#define CG_SIM_FREE_ENTRY(...) CG_SIM_DEFINE(CG_SIM_INIT, false, __VA_ARGS__)
#define CG_SIM_ENTRY(...) CG_SIM_DEFINE(CG_SIM_CONTEXT, false, __VA_ARGS__)
#define CG_SIM_TWINS(name, suffix, ...)                                                            \
    CG_SIM_DEFINE(CG_SIM_CONTEXT, false, name, __VA_ARGS__);                                       \
    CG_SIM_DEFINE(CG_SIM_CONTEXT, true, name##suffix, __VA_ARGS__)

/* Stores a result through a pointer that the caller must supply. */
#define CG_SIM_GIVE(out, value)                                                                    \
    ((out) ? (*(out) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* Returns from the calling function if a step fails. */
#define CG_SIM_TRY(step)                                                                           \
    do {                                                                                           \
        CUresult failure = (step);                                                                 \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)
