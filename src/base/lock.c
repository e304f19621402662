#include "base/lock.h"

#include "os/os.h"
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A held lock's word is its holder's token, plus CONTENDED if a thread may be asleep. Tokens below
 * the first belong to threads that a fork left behind. */
enum {
    CONTENDED = 1,
    TOKEN_STEP = 2,
    SPINS = 64
};
static uint32_t first_token = TOKEN_STEP;
static _Atomic uint32_t tokens_given;
static CG_THREAD_LOCAL uint32_t token;
static CG_THREAD_LOCAL unsigned held_ranks;
static CG_THREAD_LOCAL bool is_excused;
static CG_THREAD_LOCAL pid_t forking_process; /* the parent, while this thread is in fork */

static CG_COLD uint32_t next_token(void) {
    uint32_t available = (UINT32_MAX - first_token) / TOKEN_STEP + 1;
    return first_token + tokens_given++ % available * TOKEN_STEP;
}

static uint32_t own_token(void) {
    if (CG_UNLIKELY(!token))
        token = next_token();
    return token;
}

static bool is_held(uint32_t word) {
    return word >= first_token;
}

static bool is_own(uint32_t word) {
    return (word | CONTENDED) == (own_token() | CONTENDED);
}

static void futex(struct cg_lock *lock, int operation, uint32_t value) {
    CG_KEEP_ERRNO;
    syscall(SYS_futex, &lock->word, operation, value, NULL, NULL, 0);
}

static bool try_to_take(struct cg_lock *lock) {
    uint32_t word = atomic_load_explicit(&lock->word, memory_order_relaxed);
    return !is_held(word) &&
           atomic_compare_exchange_strong_explicit(&lock->word, &word, own_token(),
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Returns 0 if it took the lock, and else the word to sleep on. */
static uint32_t take_as_contended(struct cg_lock *lock) {
    uint32_t word = atomic_load_explicit(&lock->word, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&lock->word, &word,
                                                  (is_held(word) ? word : own_token()) | CONTENDED,
                                                  memory_order_acquire, memory_order_relaxed)) {
    }
    return is_held(word) ? word | CONTENDED : 0;
}

static CG_NOINLINE bool wait_for(struct cg_lock *lock) {
    if (forking_process && forking_process != getpid())
        cg_locks_after_fork();
    uint32_t found = lock->word;
    bool is_abandoned = found && (!is_held(found) || is_own(found));
    for (int spin = 0; spin < SPINS; spin++)
        if (try_to_take(lock))
            return !is_abandoned;
    for (uint32_t word; (word = take_as_contended(lock)) && !is_own(word);)
        futex(lock, FUTEX_WAIT_PRIVATE, word);
    return !is_abandoned;
}

void cg_locks_require_above(enum cg_lock_rank rank) {
    static const char message[] = "cuguard: its own order of locks was broken\n";
    if (!CG_CHECK_LOCKS || is_excused || !(held_ranks & ((2U << rank) - 1)))
        return;
    held_ranks = 0;
    cg_write_all(STDERR_FILENO, message, sizeof message - 1);
    cg_abort();
}

void cg_locks_excuse_thread(void) {
    is_excused = true;
}

bool cg_lock_ranked(struct cg_lock *lock, enum cg_lock_rank rank) {
    uint32_t open = 0;
    if (CG_CHECK_LOCKS && !is_own(lock->word))
        cg_locks_require_above(rank);
    bool is_sound = CG_LIKELY(atomic_compare_exchange_strong(&lock->word, &open, own_token())) ||
                    wait_for(lock);
    if (CG_CHECK_LOCKS)
        held_ranks |= 1U << (lock->rank = rank);
    return is_sound;
}

bool cg_lock_is_own(const struct cg_lock *lock) {
    return is_own(lock->word);
}

void cg_unlock(struct cg_lock *lock) {
    if (CG_CHECK_LOCKS)
        held_ranks &= ~(1U << lock->rank);
    if (atomic_exchange_explicit(&lock->word, 0, memory_order_release) & CONTENDED)
        futex(lock, FUTEX_WAKE_PRIVATE, 1);
}

void cg_locks_after_fork(void) {
    first_token = next_token();
    tokens_given = 0;
    token = held_ranks = 0;
    forking_process = 0;
}

static void before_fork(void) {
    forking_process = getpid();
}

static void in_parent(void) {
    forking_process = 0;
}

void cg_locks_watch_forks(void) {
    pthread_atfork(before_fork, in_parent, cg_locks_after_fork);
}
