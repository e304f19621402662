#include "base/lock.h"

#include "base/os.h"
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A held lock's word is the process's generation, plus CONTENDED if a thread may be asleep. */
enum {
    CONTENDED = 1,
    GENERATION_STEP = 2,
    SPINS = 64
};
static uint32_t generation = GENERATION_STEP;

static bool is_held(uint32_t word) {
    return (word & ~(uint32_t)CONTENDED) == generation;
}

static void futex(struct cg_lock *lock, int operation, uint32_t value,
                  const struct timespec *wait) {
    int saved = errno;
    syscall(SYS_futex, &lock->word, operation, value, wait, NULL, 0);
    errno = saved;
}

bool cg_lock_try(struct cg_lock *lock) {
    uint32_t word = atomic_load_explicit(&lock->word, memory_order_relaxed);
    return !is_held(word) &&
           atomic_compare_exchange_strong_explicit(&lock->word, &word, generation,
                                                   memory_order_acquire, memory_order_relaxed);
}

static bool take_as_contended(struct cg_lock *lock) {
    return !is_held(
        atomic_exchange_explicit(&lock->word, generation | CONTENDED, memory_order_acquire));
}

void cg_lock(struct cg_lock *lock) {
    for (int spin = 0; spin < SPINS; spin++)
        if (cg_lock_try(lock))
            return;
    while (!take_as_contended(lock))
        futex(lock, FUTEX_WAIT_PRIVATE, generation | CONTENDED, NULL);
}

bool cg_lock_within(struct cg_lock *lock, unsigned milliseconds) {
    if (cg_lock_try(lock))
        return true;
    const struct timespec slice = {.tv_nsec = 5000000};
    uint64_t deadline = cg_now_ns() + (uint64_t)milliseconds * 1000000;
    while (!take_as_contended(lock)) {
        if (cg_now_ns() > deadline)
            return false;
        futex(lock, FUTEX_WAIT_PRIVATE, generation | CONTENDED, &slice);
    }
    return true;
}

void cg_unlock(struct cg_lock *lock) {
    if (atomic_exchange_explicit(&lock->word, 0, memory_order_release) & CONTENDED)
        futex(lock, FUTEX_WAKE_PRIVATE, 1, NULL);
}

void cg_locks_after_fork(void) {
    generation += GENERATION_STEP;
}
