/* One record for each thread: its stack, and storage for the modules above. Records are never
 * freed. Once its thread is gone a record passes, storage and all, to a new thread. */
#pragma once

#include "base/compiler.h"

enum cg_thread_slot {
    CG_SLOT_SITES,
    CG_SLOT_HEAP,
    CG_SLOT_CALLS,
    CG_SLOT_LAUNCHES,
    CG_SLOT_FLIGHT,
    CG_SLOT_FAILURE,
    CG_SLOT_CANARY,
    CG_SLOT_FRAMES,
    CG_SLOT_FITS,
    CG_SLOT_VARIABLES,
    CG_SLOT_FAULT,
    CG_SLOT_STEPS,
    CG_SLOT_TRAP_STACK,
    CG_SLOT_SIGNAL_STACK,
    CG_SLOT_STACK_TOP,
    CG_SLOT_ENVIRONMENT,
    CG_SLOT_DATATYPES,
    CG_SLOT_COLLECTIVES,
    CG_SLOT_COUNT
};

enum cg_thread_state {
    CG_THREAD_RUNNING,
    CG_THREAD_EXITING
};

struct cg_thread {
    struct cg_thread *next;
    _Atomic int state;
    _Atomic int id; /* the kernel's */
    const struct cg_thread *_Atomic creator;
    unsigned index;  /* counts records from 0 */
    unsigned number; /* counts threads from 0, and is never reused */
    /* Both 0 until cg_thread_learn_stack. The main thread's stack may not be mapped all the way
     * down. */
    _Atomic uintptr_t stack_low, stack_high;
    void *_Atomic storage[CG_SLOT_COUNT];
};

extern CG_HIDDEN CG_THREAD_LOCAL struct cg_thread *cg_this_thread;

/* `creator` is NULL if it is not known. */
struct cg_thread *cg_thread_attach(const struct cg_thread *creator);

/* For a thread that has a record. */
static inline bool cg_is_on_own_stack(uintptr_t address) {
    return address >= cg_this_thread->stack_low && address < cg_this_thread->stack_high;
}

/* The calling thread's record, valid until the thread's very end. NULL only if memory ran out.
 * malloc may call it. */
static inline struct cg_thread *cg_thread_self(void) {
    return CG_LIKELY(cg_this_thread) ? cg_this_thread : cg_thread_attach(NULL);
}

void *cg_thread_make_storage(enum cg_thread_slot slot, size_t bytes);

static inline void *cg_thread_storage_if_made(enum cg_thread_slot slot) {
    struct cg_thread *self = cg_this_thread;
    return CG_LIKELY(self) ? atomic_load_explicit(&self->storage[slot], memory_order_relaxed)
                           : NULL;
}

/* The calling thread's storage for one module, zeroed when first made. NULL if memory ran out. */
static inline void *cg_thread_storage(enum cg_thread_slot slot, size_t bytes) {
    void *storage = cg_thread_storage_if_made(slot);
    return CG_LIKELY(storage) ? storage : cg_thread_make_storage(slot, bytes);
}

/* Fills in the calling thread's stack bounds. Calls malloc, so malloc must not call it. */
void cg_thread_learn_stack(void);

/* Asks the kernel, which keeps the initial thread until the process ends. Sets errno. */
bool cg_thread_is_gone(int id);

/* Every record, in any state; follow `next`. Lock-free. */
struct cg_thread *cg_threads(void);
/* The running thread whose stack holds the address, or NULL. */
struct cg_thread *cg_thread_owning(uintptr_t address);

void cg_threads_after_fork(void);

/* How far its stack may grow. */
size_t cg_thread_stack_bytes(const struct cg_thread *self);
