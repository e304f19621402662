/* The allocator under random use, threads, signals, forks and limits. */
#include "base/lock.h"
#include "heap/slots.h"
#include "heap_fixture.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4
};

/* Each block is filled with the low bits of its size. Threads take one another's. */
static char *_Atomic shelf[512];
static _Atomic int mistakes;
static _Atomic bool is_stopping;

static bool holds(const char *block, size_t size, int byte) {
    return !size || (block[0] == (char)byte && memcmp(block, block + 1, size - 1) == 0);
}

static void step(uint64_t *seed) {
    char *_Atomic *place = &shelf[next_random(seed) % CG_COUNT(shelf)];
    unsigned bits = next_random(seed) % 8 ? 8 : next_random(seed) % 20;
    size_t size = next_random(seed) % ((size_t)1 << bits);
    size_t alignment = 16;
    char *block = atomic_exchange(place, NULL);
    size_t old_size = cg_heap_size_of(block);
    unsigned choice = next_random(seed) % 8;
    mistakes += !holds(block, old_size, (int)old_size);
    if (block && choice < 2) {
        size = choice ? size : old_size + size % 64;
        block = resize(block, size);
        mistakes += !holds(block, cg_min(size, old_size), (int)old_size);
    } else {
        put(block);
        alignment <<= choice == 2 ? next_random(seed) % 10 : 0;
        block = choice == 3 ? get_zeroed(size) : get_aligned(size, alignment);
        mistakes += choice == 3 && !holds(block, size, 0);
    }
    struct cg_block found;
    mistakes += (uintptr_t)block % alignment ||
                !cg_heap_find((uintptr_t)block + size / 2, &found) ||
                found.start != (uintptr_t)block || found.size != size || found.is_freed;
    put(atomic_exchange(place, memset(block, (int)size, size)));
}

static void steps(uint64_t seed, int count) {
    while (count--)
        step(&seed);
}

static void *work(void *number) {
    uint64_t seed = (uintptr_t)number;
    while (!is_stopping)
        step(&seed);
    return NULL;
}

static void beside_threads(void (*run)(void)) {
    pthread_t threads[THREADS];
    start_heap();
    for (uintptr_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    run();
    is_stopping = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(mistakes, 0);
    expect_silence();
}

START_TEST(random_use_matches_the_model) {
    const size_t quarantines[] = {16 * CG_MIB, 0, SIZE_MAX, 100000};
    start_heap();
    for (size_t i = 0; i < CG_COUNT(quarantines); i++) {
        cg_heap_set_quarantine(quarantines[i]);
        steps(i, 50000);
        expect_silence();
    }
    ck_assert_int_eq(mistakes, 0);
}

static void sweep_often(void) {
    struct cg_heap_damage found;
    for (int i = 0; i < 300; i++)
        mistakes += cg_heap_check_all(&found);
}

START_TEST(sweeps_beside_threads_stay_silent) {
    beside_threads(sweep_often);
}

static void trim_often(void) {
    for (int i = 0; i < 300; i++) {
        steps(i, 100);
        cg_heap_trim();
    }
}

START_TEST(trims_beside_threads_stay_silent) {
    beside_threads(trim_often);
}

/* As when a thread looks at a waiting block while another empties the quarantine. */
START_TEST(a_slot_may_be_verified_after_its_chunk_has_gone) {
    struct cg_heap_damage found;
    char *stale[64];
    start_heap();
    for (size_t i = 0; i < CG_COUNT(stale); i++)
        stale[i] = get(2000);
    for (size_t i = 0; i < CG_COUNT(stale); i++)
        put(stale[i]);
    cg_heap_trim();
    cg_slots_verify((uintptr_t)stale[0], 0);
    struct cg_span *successor = cg_span_at((uintptr_t)get(50000));
    ck_assert_ptr_eq(cg_span_at((uintptr_t)stale[0]), successor);
    for (size_t i = 0; i < CG_COUNT(stale); i++)
        cg_slots_verify((uintptr_t)stale[i], 0);
    ck_assert(!cg_slots_check((struct cg_chunk *)successor, SIZE_MAX - 3000, &found));
    expect_silence();
}

static void sweep_in_handler(int number) {
    struct cg_heap_damage found;
    (void)number;
    mistakes += cg_heap_check_all(&found);
}

START_TEST(a_signal_handler_may_sweep) {
    cg_locks_excuse_thread();
    start_heap();
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = sweep_in_handler}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    steps(1, 200000);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    ck_assert_int_eq(mistakes, 0);
}

static void allocate_in_handler(void) {
    steps(7, 200);
}

static void fork_often(void) {
    for (int i = 0; i < 40; i++) {
        struct cg_heap_damage found;
        pid_t child = fork();
        if (!child) {
            steps(i, 1000);
            _exit(mistakes || seen.damages || seen.bad_frees || cg_heap_check_all(&found));
        }
        int status = -1;
        waitpid(child, &status, 0);
        mistakes += status != 0;
    }
}

START_TEST(fork_beside_threads_and_older_handlers) {
    pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
    beside_threads(fork_often);
}

enum usage {
    MAPPED,
    RESIDENT
};

/* Not from statm, whose pages under an emulator are not those of getpagesize. */
static size_t bytes_used(enum usage usage) {
    const char *field = (const char *[]){"VmSize:", "VmRSS:"}[usage];
    char line[128] = "";
    FILE *file = fopen("/proc/self/status", "r");
    while (!strstr(line, field))
        ck_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line + strlen(field), NULL, 10) * CG_KIB;
}

static char *held[200000];

static void *put_held(void *count) {
    for (size_t i = 0; i < (size_t)count; i++)
        put(held[i]);
    return NULL;
}

START_TEST(memory_freed_by_other_threads_serves_other_classes) {
    start_heap();
    size_t before = bytes_used(RESIDENT);
    for (size_t size = 100; size < 100000; size *= 2) {
        size_t count = 100 * CG_COUNT(held) / size;
        for (size_t i = 0; i < count; i++)
            held[i] = memset(get(size), 1, size);
        pthread_t thread;
        pthread_create(&thread, NULL, put_held, (void *)count);
        pthread_join(thread, NULL);
    }
    ck_assert_uint_lt(bytes_used(RESIDENT) - before, 64 * CG_MIB); /* of 200 allocated */
    expect_silence();
}

static long faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

START_TEST(a_loop_over_one_buffer_stops_faulting) {
    start_heap();
    for (size_t size = 32 * CG_KIB; size <= 32 * CG_MIB; size *= 4) {
        long before = 0;
        for (size_t done = 0; done < 160 * CG_MIB; done += size) {
            if (done <= 96 * CG_MIB)
                before = faults();
            put(memset(get(size), 1, size));
        }
        long more = faults() - before;
        ck_assert_int_lt(more, 164); /* one in a hundred of the pages written */
    }
}

START_TEST(medium_blocks_that_are_never_written_take_few_pages) {
    start_heap();
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (int i = 0; i < 2000; i++)
        get(100000);
    getrusage(RUSAGE_SELF, &after);
    ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 2000 * 100 / 2); /* KiB */
}

START_TEST(fresh_zeroed_pages_stay_untouched) {
    start_heap();
    size_t before = bytes_used(RESIDENT);
    ck_assert_int_eq(get_zeroed(256 * CG_MIB)[CG_MIB], 0);
    ck_assert_uint_lt(bytes_used(RESIDENT) - before, 16 * CG_MIB);
}

START_TEST(creeping_growth_seldom_moves_and_keeps_the_contents) {
    const size_t increment = 1000, count = 50000;
    start_heap();
    char *block = get(0);
    int moves = 0;
    for (size_t i = 0; i < count; i++) {
        char *grown = resize(block, (i + 1) * increment);
        moves += grown != block;
        block = grown;
        memset(block + i * increment, 5, increment);
    }
    ck_assert(holds(block, count * increment, 5));
    ck_assert_int_lt(moves, 80);
    ck_assert(holds(resize(block, CG_MIB), CG_MIB, 5));
    expect_silence();
}

START_TEST(freed_addresses_are_bounded_and_yield_to_a_limit) {
    start_heap();
    size_t before = bytes_used(MAPPED);
    for (int i = 0; i < 100; i++)
        put(get(300 * CG_MIB));
    ck_assert_uint_lt(bytes_used(MAPPED) - before, 1100 * CG_MIB);
    rlim_t limit = before + 256 * CG_MIB;
    setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
    for (int i = 0; i < 10; i++)
        ck_assert(put(get(200 * CG_MIB)) && put(get(100)));
    ck_assert_ptr_null(get(300 * CG_MIB));
    expect_silence();
}

START_TEST(pooled_blocks_match_the_model) {
    char *blocks[16] = {0};
    uint64_t seed = 1;
    start_heap();
    cg_heap_pool_up_to(SIZE_MAX);
    for (int i = 0; i < 1000; i++) {
        char **block = &blocks[next_random(&seed) % CG_COUNT(blocks)];
        size_t old_size = cg_heap_size_of(*block);
        size_t size = next_random(&seed) % (i % 16 ? CG_MIB : 6 * CG_MIB);
        if (*block && i % 3 == 0) {
            *block = resize(*block, size);
            ck_assert(holds(*block, cg_min(size, old_size), (int)old_size));
        } else {
            ck_assert(holds(*block, old_size, (int)old_size));
            put(*block);
            *block = get_zeroed(size);
            ck_assert(holds(*block, size, 0));
        }
        memset(*block, (int)size, size);
        if (i % 50 == 0)
            cg_heap_trim();
    }
    expect_silence();
}

START_TEST(a_pooled_block_grows_and_shrinks_in_place) {
    start_heap();
    cg_heap_pool_up_to(SIZE_MAX);
    char *block = get(CG_MIB);
    ck_assert_ptr_eq(resize(block, 20 * CG_MIB), block);
    ck_assert_ptr_eq(resize(block, 2 * CG_MIB), block);
    char *next = get(CG_MIB);
    ck_assert(next > block + 2 * CG_MIB && next < block + 3 * CG_MIB);
    ck_assert_ptr_ne(resize(block, 4 * CG_MIB), block);
    expect_silence();
}

/* Whichever block is looked at first. */
START_TEST(a_runaway_write_over_pooled_blocks_is_one_finding_on_the_first) {
    char *blocks[4];
    start_heap();
    cg_heap_pool_up_to(SIZE_MAX);
    for (size_t i = 0; i < CG_COUNT(blocks); i++)
        blocks[i] = get(CG_MIB);
    for (size_t i = 0; i < CG_COUNT(blocks); i++) {
        struct cg_block block;
        struct cg_heap_damage found;
        memset(blocks[0], 'x', blocks[3] + 100 - blocks[0]);
        ck_assert(cg_heap_find((uintptr_t)blocks[i], &block) && cg_heap_check(&block, &found));
        ck_assert_ptr_eq((char *)found.block.start, blocks[0]);
        expect_silence();
    }
    blocks[0][CG_MIB] = blocks[1][-1] = 0;
    put(blocks[1]);
    ck_assert_ptr_eq((char *)seen.block.start, blocks[1]);
    put(blocks[0]);
    ck_assert_int_eq(seen.damages, 2);
}

static int count_mappings(void) {
    int count = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    ck_assert(file);
    for (int letter; (letter = getc(file)) != EOF;)
        count += letter == '\n';
    fclose(file);
    return count;
}

START_TEST(gaps_between_many_large_blocks_cost_no_mappings) {
    const size_t count = 24000;
    start_heap();
    for (size_t i = 0; i < count; i++)
        held[i] = get(132 * CG_KIB);
    int before = count_mappings();
    for (size_t i = count / 4; i < count; i += 2)
        put(held[i]);
    ck_assert_int_lt(count_mappings(), before + 100);
    expect_silence();
}

START_TEST(pooled_blocks_get_any_alignment) {
    char *blocks[16] = {0};
    uint64_t seed = 1;
    start_heap();
    cg_heap_pool_up_to(SIZE_MAX);
    for (int i = 0; i < 1000; i++) {
        char **block = &blocks[next_random(&seed) % CG_COUNT(blocks)];
        size_t alignment = (4 * CG_KIB) << next_random(&seed) % 16;
        put(*block);
        *block = get_aligned(next_random(&seed) % (4 * CG_MIB), alignment);
        ck_assert(*block && (uintptr_t)*block % alignment == 0);
    }
    expect_silence();
}

START_TEST(a_block_grows_to_a_limit_without_a_copy) {
    const size_t old_size = 64 * CG_MIB, size = 512 * CG_MIB;
    start_heap();
    char *block = get(old_size);
    block[CG_MIB] = 5;
    size_t before = bytes_used(RESIDENT);
    rlim_t limit = bytes_used(MAPPED) + size + size / 8;
    setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
    block = resize(block, size);
    ck_assert(block && block[CG_MIB] == 5);
    ck_assert_uint_lt(bytes_used(RESIDENT), before + old_size / 2);
    expect_silence();
}

static size_t resident_after_a_wave(size_t bytes, size_t size) {
    for (size_t i = 0; i < bytes / size; i++)
        held[i] = memset(get(size), 1, size);
    put_held((void *)(bytes / size));
    return bytes_used(RESIDENT);
}

START_TEST(idle_memory_goes_back_until_it_is_missed) {
    const size_t wave = 160 * CG_MIB;
    start_heap();
    size_t before = bytes_used(RESIDENT);
    ck_assert_uint_lt(resident_after_a_wave(wave, 4000), before + wave / 2);
    ck_assert_uint_gt(resident_after_a_wave(wave, 4000), before + wave);
    cg_heap_trim();
    ck_assert_uint_lt(bytes_used(RESIDENT), before + wave / 8);
    expect_silence();
}

START_TEST(idle_memory_that_was_missed_yields_to_blocks_of_another_size) {
    const size_t wave = 160 * CG_MIB;
    const size_t sizes[] = {1000, 4000, CG_MIB};
    start_heap();
    size_t before = bytes_used(RESIDENT);
    for (size_t i = 0; i < 2 * CG_COUNT(sizes); i++)
        ck_assert_uint_lt(resident_after_a_wave(wave, sizes[i / 2]), before + wave * 7 / 4);
    expect_silence();
}

static void count_other_sites(const struct cg_block *block, void *site) {
    mistakes += block->allocated != *(cg_site *)site;
}

START_TEST(a_line_that_turns_hot_is_counted_as_one_site) {
    struct cg_block first, last;
    start_heap();
    for (volatile int i = 0; i < 1000; i++)
        held[i] = get(40);
    ck_assert(cg_heap_find((uintptr_t)held[0], &first) &&
              cg_heap_find((uintptr_t)held[999], &last));
    ck_assert_uint_ne(first.allocated, last.allocated);
    cg_heap_each(count_other_sites, &last.allocated);
    ck_assert_int_eq(mistakes, 0);
}

static bool succeeds(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* A grandchild shares the written page again. */
static bool finds_its_overrun(char *block, bool has_child) {
    struct cg_heap_damage found;
    int ends[2];
    block[cg_heap_size_of(block)] = 0;
    if (has_child && pipe(ends) == 0 && fork() == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &found, 1));
    }
    return cg_heap_check_all(&found) && found.block.start == (uintptr_t)block;
}

START_TEST(a_childs_sweep_finds_what_the_child_wrote) {
    start_heap();
    for (size_t size = 10; size < 10 * CG_MIB; size *= 10) {
        char *block = get(size);
        for (int has_child = 0; has_child < 2; has_child++) {
            pid_t child = fork();
            if (!child)
                _exit(!finds_its_overrun(block, has_child));
            ck_assert(succeeds(child));
        }
    }
    expect_silence();
}

static void allow_only_exit(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog filter = {CG_COUNT(rules), rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(1);
}

START_TEST(a_loop_reuses_a_large_block_with_no_system_call) {
    start_heap();
    for (size_t size = 256 * CG_KIB; size <= 16 * CG_MIB; size *= 4) {
        pid_t child = fork();
        if (child) {
            ck_assert(succeeds(child));
            continue;
        }
        for (volatile int i = 0; i < 1000; i++) {
            if (i == 500)
                allow_only_exit();
            put(get(size));
        }
        syscall(SYS_exit_group, 0);
    }
}

Suite *test_suite(void) {
    return SUITE_OF(
        "heap_load", random_use_matches_the_model, sweeps_beside_threads_stay_silent,
        trims_beside_threads_stay_silent, a_slot_may_be_verified_after_its_chunk_has_gone,
        a_signal_handler_may_sweep, fork_beside_threads_and_older_handlers,
        memory_freed_by_other_threads_serves_other_classes, a_loop_over_one_buffer_stops_faulting,
        medium_blocks_that_are_never_written_take_few_pages, fresh_zeroed_pages_stay_untouched,
        creeping_growth_seldom_moves_and_keeps_the_contents,
        freed_addresses_are_bounded_and_yield_to_a_limit, pooled_blocks_match_the_model,
        a_pooled_block_grows_and_shrinks_in_place,
        a_runaway_write_over_pooled_blocks_is_one_finding_on_the_first,
        gaps_between_many_large_blocks_cost_no_mappings, pooled_blocks_get_any_alignment,
        a_block_grows_to_a_limit_without_a_copy, idle_memory_goes_back_until_it_is_missed,
        idle_memory_that_was_missed_yields_to_blocks_of_another_size,
        a_line_that_turns_hot_is_counted_as_one_site, a_childs_sweep_finds_what_the_child_wrote,
        a_loop_reuses_a_large_block_with_no_system_call);
}
