/* What threads share. Small enough to run under ThreadSanitizer too. */
#include "base/map.h"
#include "heap_fixture.h"
#include "os/os.h"
#include "os/thread.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 6,
    ROUNDS = 2000,
    KEYS = 64,
    GROWN_KEYS = 150000
};

static struct cg_lock lock;
static _Atomic int mistakes;

static void run_threads(size_t count, void *(*routine)(void *)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, routine, (void *)i), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(mistakes, 0);
}

static int locked_count;

static void *count_under_lock(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {

        cg_lock(&lock);
        int before = locked_count;
        if (i % 100 == 0)
            cg_sleep_us(1);
        locked_count = before + 1;
        cg_unlock(&lock);
    }
    return unused;
}

START_TEST(a_lock_excludes) {
    run_threads(THREADS, count_under_lock);
    ck_assert(locked_count == THREADS * ROUNDS);
}

static void *find_it_held(void *unused) {
    mistakes += !lock.word || cg_lock_is_own(&lock);
    return unused;
}

START_TEST(a_thread_never_waits_for_itself) {
    ck_assert(cg_lock(&lock));
    run_threads(1, find_it_held);
    ck_assert(cg_lock_is_own(&lock));
    ck_assert(!cg_lock(&lock));
    cg_unlock(&lock);
    ck_assert(cg_lock(&lock));
}

static void *take_and_keep(void *unused) {
    cg_lock(&lock);
    return unused;
}

START_TEST(a_fork_opens_the_locks) {
    run_threads(1, take_and_keep);
    for (int generation = 0; generation < 3; generation++) {
        cg_locks_after_fork();
        ck_assert(!cg_lock_is_own(&lock) && !cg_lock(&lock));
        run_threads(1, find_it_held);
    }
    cg_locks_after_fork();
    ck_assert(!cg_lock(&lock));
    cg_unlock(&lock);
    ck_assert(cg_lock(&lock));
}

static struct cg_map map;

struct record {
    struct cg_map_node node;
    uintptr_t value;
};

static void initialise(void *record, void *value) {
    ((struct record *)record)->value = (uintptr_t)value;
}

/* Every thread reads the shared keys, while it adds and removes keys of its own. */
static void *use_map(void *number) {
    for (uintptr_t i = 0; i < ROUNDS; i++) {
        uintptr_t shared = 1 + i % KEYS;
        uintptr_t own = KEYS + 1 + i * THREADS + (uintptr_t)number;
        const struct record *record =
            cg_map_obtain(&map, shared, sizeof *record, initialise, (void *)shared);
        mistakes += record->value != shared;
        record = cg_map_obtain(&map, own, sizeof *record, initialise, (void *)own);
        mistakes += record->value != own || cg_map_find(&map, own) != record;
        cg_map_remove(&map, own);
        mistakes += cg_map_find(&map, own) != NULL;
    }
    return NULL;
}

START_TEST(a_map_keeps_each_key_once) {
    run_threads(THREADS, use_map);
}

START_TEST(an_empty_map_has_no_table) {
    static struct cg_map empty;
    cg_map_remove(&empty, 1);
    ck_assert_ptr_null(cg_map_find(&empty, 1));
    ck_assert_ptr_null(cg_map_peek(&empty, 1));
    ck_assert_ptr_null(empty.table);
}

static struct cg_map growing;

static uintptr_t key_for(uintptr_t index, void *number) {
    return (1 + index * THREADS + (uintptr_t)number) * 16;
}

/* Each thread looks for its earlier keys, while its own and the others' make the map grow. */
static void *fill_map(void *number) {
    for (uintptr_t i = 0; i < GROWN_KEYS / THREADS; i++) {
        uintptr_t key = key_for(i, number), earlier = key_for(i / 2, number);
        mistakes += cg_map_find(&growing, key) != NULL;
        cg_map_obtain(&growing, key, sizeof(struct record), initialise, (void *)key);
        const struct record *record = cg_map_find(&growing, earlier);
        mistakes += !record || record->value != earlier;
    }
    return NULL;
}

START_TEST(a_growing_map_loses_no_key_and_keeps_its_chains_short) {
    run_threads(THREADS, fill_map);
    size_t count = 0, longest = 0;
    for (size_t i = 0; i < (size_t)1 << growing.table->bits; i++) {
        size_t length = 0;
        for (struct cg_map_node *node = growing.table->buckets[i]; node; node = node->next)
            length++;
        count += length;
        longest = cg_max(longest, length);
    }
    ck_assert_uint_eq(count, GROWN_KEYS / THREADS * THREADS);
    ck_assert_uint_le(longest, 8);
}

static void *use_arena(void *number) {
    size_t *pieces[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        pieces[i] = cg_arena_alloc(8 + i % 200);
        mistakes += *pieces[i] != 0;
        *pieces[i] = 1 + (size_t)number;
    }
    for (size_t i = 0; i < ROUNDS; i++)
        mistakes += *pieces[i] != 1 + (size_t)number;
    return NULL;
}

START_TEST(the_arena_gives_each_piece_once) {
    run_threads(THREADS, use_arena);
}

static void *swap_blocks(void *number) {
    static char *_Atomic shelves[KEYS];
    static _Atomic uint64_t seeds;
    uint64_t seed = seeds++;
    for (int i = 0; i < ROUNDS / 10; i++) {
        size_t size = 1 + next_random(&seed) % ((size_t)16 << next_random(&seed) % 15);
        char *block = i % 4 ? get(size) : resize(get(size / 2), size);
        block[0] = block[size - 1] = (char)size;
        block = atomic_exchange(&shelves[next_random(&seed) % KEYS], block);
        size = cg_heap_size_of(block);
        mistakes += block && (block[0] != (char)size || block[size - 1] != (char)size);
        put(block);
    }
    mistakes += cg_thread_self()->id != gettid();
    return number;
}

/* Each wave inherits the records and caches of the one before. */
START_TEST(waves_of_threads_free_one_anothers_blocks) {
    start_heap();
    for (int wave = 0; wave < 8; wave++)
        run_threads(THREADS, swap_blocks);
    expect_silence();
}

static void *overrun_a_block(void *unused) {
    char *block = get(10);
    block[10] = 0;
    put(block);
    mistakes += cg_heap_latest_repair_elsewhere_ns() != 0;
    return unused;
}

START_TEST(a_repair_is_known_to_other_threads) {
    start_heap();
    uint64_t before = cg_now_ns();
    ck_assert_uint_eq(cg_heap_latest_repair_elsewhere_ns(), 0);
    run_threads(1, overrun_a_block);
    ck_assert_uint_ge(cg_heap_latest_repair_elsewhere_ns(), before);
}

/* How a process ends that takes a lock of the second rank while it holds one of the first. */
static int status_after_nesting(enum cg_lock_rank outer, enum cg_lock_rank inner) {
    static struct cg_lock locks[2];
    int status = 0;
    pid_t child = fork();
    if (!child) {
        close(STDERR_FILENO);
        cg_lock_ranked(&locks[0], outer);
        cg_lock_ranked(&locks[1], inner);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : status;
}

START_TEST(a_checking_build_aborts_on_locks_out_of_order) {
    const int broken = CG_CHECK_LOCKS ? SIGABRT : 0;
    ck_assert_int_eq(status_after_nesting(CG_RANK_OUTPUT, CG_RANK_LEAF), 0);
    ck_assert_int_eq(status_after_nesting(CG_RANK_LEAF, CG_RANK_LEAF), broken);
    ck_assert_int_eq(status_after_nesting(CG_RANK_LEAF, CG_RANK_OUTPUT), broken);
}

Suite *test_suite(void) {
    return SUITE_OF("threads", a_lock_excludes, a_thread_never_waits_for_itself,
                    a_fork_opens_the_locks, a_map_keeps_each_key_once, an_empty_map_has_no_table,
                    a_growing_map_loses_no_key_and_keeps_its_chains_short,
                    the_arena_gives_each_piece_once, waves_of_threads_free_one_anothers_blocks,
                    a_repair_is_known_to_other_threads,
                    a_checking_build_aborts_on_locks_out_of_order);
}
