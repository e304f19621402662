#include "runner.h"

#include "os/module.h"
#include "os/os.h"
#include "os/thread.h"
#include "unwind/unwind.h"
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    THREADS = 4,
    SHARED_STACKS = 20000
};

/* Keeps a variable in memory, and the call before it from becoming a jump. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static _Thread_local unsigned depth = CG_SITE_MAX_FRAMES;
static _Thread_local cg_site last_site;
static _Atomic int mismatches;

/* Stands for an entry point, and checks the site against libgcc. */
static CG_NOINLINE void entry_point(void) {
    struct cg_caller caller = CG_CALLER();
    cg_site site = cg_site_of(&caller, depth);
    void *expected[CG_SITE_MAX_FRAMES + 1];
    size_t expected_count = backtrace(expected, (int)depth + 1) - 1;
    const uintptr_t *frames;
    if (cg_site_frames(site, &frames) != expected_count ||
        memcmp(frames, expected + 1, expected_count * sizeof *frames) != 0)
        mismatches++;
    last_site = site;
}

/* Each bit picks one of two lines, so that all routes of one length end at one pc and sp. The
 * nops keep the compiler from merging the two. */
static CG_NOINLINE void follow(unsigned route) {
    if (route == 1) {
        entry_point();
    } else if (route & 1) {
        follow(route / 2);
        __asm__ volatile("nop");
    } else {
        __asm__ volatile("nop; nop");
        follow(route / 2);
        __asm__ volatile("nop; nop; nop");
    }
    KEEP(route);
}

START_TEST(tells_apart_callers_at_equal_depth) {
    cg_site sites[64];
    for (int round = 0; round < 3; round++)
        for (unsigned i = 0; i < CG_COUNT(sites); i++) {
            follow(CG_COUNT(sites) + i);
            KEEP(&round); /* or the compiler may give each round a call of its own */
            if (round)
                ck_assert_uint_eq(last_site, sites[i]);
            sites[i] = last_site;
        }
    ck_assert_uint_eq(cg_site_limit(), CG_COUNT(sites) + 1);
    ck_assert_int_eq(mismatches, 0);
}
END_TEST

/* Enough routes to fill the memo several times. */
static void *follow_random_routes(void *first_seed) {
    uint64_t seed = (uintptr_t)first_seed;
    if (seed % 2)
        cg_thread_learn_stack();
    for (int i = 0; i < 20000; i++) {
        uint64_t choice = next_random(&seed);
        depth = choice % 4 ? CG_SITE_MAX_FRAMES : 1 + (choice >> 8) % 12;
        follow(1 + (choice >> 16) % (i % 2 ? 50 : 50000));
        if (i % 7000 == 0)
            cg_modules_changed();
    }
    return NULL;
}

static void run_threads(void *(*body)(void *)) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, body, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

START_TEST(agrees_with_libgcc_on_random_routes_and_depths) {
    run_threads(follow_random_routes);
    ck_assert_int_eq(mismatches, 0);
}
END_TEST

static volatile size_t room_bytes;

static CG_NOINLINE void take_room(void) {
    char *room = alloca(room_bytes + 1);
    entry_point();
    KEEP(room);
}

static CG_NOINLINE void take_room_further_down(void) {
    char padding[1024];
    room_bytes = 16;
    take_room();
    KEEP(padding);
}

/* At one size, the second call reaches the sp of the first, whose return address survives inside
 * the room. Only the frame pointer tells them apart. */
START_TEST(is_not_misled_by_a_stale_return_address) {
    depth = 2;
    for (size_t bytes = 900; bytes < 1300; bytes += 16) {
        take_room_further_down();
        room_bytes = bytes;
        take_room();
    }
    ck_assert_int_eq(mismatches, 0);
}
END_TEST

static CG_NOINLINE struct cg_caller note_caller(void) {
    return CG_CALLER();
}

START_TEST(never_rereads_where_a_smashed_frame_pointed) {
    char *needs_fp = alloca(room_bytes + 1);
    size_t page = cg_page_size();
    char *memory = cg_pages_map(3 * page);
    memset(memory, 0x41, 3 * page);
    struct cg_caller caller = note_caller();
    caller.sp = (uintptr_t)memory;
    caller.fp = (uintptr_t)memory + page;
    const uintptr_t *frames;
    ck_assert_uint_eq(cg_site_frames(cg_site_of(&caller, 8), &frames), 2);
    cg_pages_protect(memory + page, 2 * page, PROT_NONE);
    ck_assert_uint_eq(cg_site_frames(cg_site_of(&caller, 8), &frames), 1);
    KEEP(needs_fp);
}
END_TEST

static _Atomic int signals_handled;
static _Atomic bool has_started, should_stop;

static void capture_in_handler(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    struct cg_caller caller = CG_CALLER();
    const uintptr_t *through, *from;
    size_t through_count = cg_site_frames(cg_site_of(&caller, CG_SITE_MAX_FRAMES), &through);
    size_t from_count = cg_site_frames(cg_site_of_signal(context), &from);
    if (through_count != from_count + 1 || from[0] != cg_context_pc(context) + 1 ||
        memcmp(through + 1, from, from_count * sizeof *from) != 0)
        mismatches++;
    signals_handled++;
}

static CG_NOINLINE void capture_own_caller(void) {
    struct cg_caller caller = CG_CALLER();
    const uintptr_t *frames;
    if (cg_site_frames(cg_site_of(&caller, 8), &frames) < 2 || frames[0] != caller.pc)
        mismatches++;
}

static void *capture_until_stopped(void *unused) {
    while (!should_stop) {
        capture_own_caller();
        capture_own_caller();
        cg_modules_changed();
        has_started = true;
    }
    return unused;
}

START_TEST(may_be_interrupted_by_a_handler_that_captures) {
    struct sigaction action = {.sa_sigaction = capture_in_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, capture_until_stopped, NULL), 0);
    while (signals_handled < 300) {
        if (has_started)
            pthread_kill(thread, SIGUSR1);
        cg_sleep_us(20);
    }
    should_stop = true;
    pthread_join(thread, NULL);
    ck_assert_int_eq(mismatches, 0);
}
END_TEST

static cg_site interned[THREADS][SHARED_STACKS];

static void *intern_shared_stacks(void *index) {
    for (uintptr_t i = 0; i < SHARED_STACKS; i++)
        interned[(uintptr_t)index][i] = cg_site_intern((uintptr_t[]){i / 3, 7, 7}, 1 + i % 3);
    return NULL;
}

START_TEST(gives_every_thread_the_same_site) {
    run_threads(intern_shared_stacks);
    for (size_t i = 1; i < THREADS; i++)
        ck_assert(memcmp(interned[0], interned[i], sizeof interned[0]) == 0);
    for (size_t i = 0; i < SHARED_STACKS; i++) {
        const uintptr_t *frames;
        if (cg_site_frames(interned[0][i], &frames) != 1 + i % 3 || frames[0] != i / 3)
            mismatches++;
    }
    ck_assert_int_eq(mismatches, 0);
    ck_assert_uint_eq(cg_site_of_pc(5), interned[0][15]);
}
END_TEST

START_TEST(keeps_single_lines_longest_when_full) {
    uintptr_t frames[CG_SITE_MAX_FRAMES] = {0};
    const uintptr_t *found;
    while (cg_site_frames(cg_site_intern(frames, CG_COUNT(frames)), &found) > 1)
        frames[0]++;
    struct cg_caller caller = note_caller();
    ck_assert_uint_eq(cg_site_frames(cg_site_of(&caller, 8), &found), 1);
    ck_assert_uint_eq(found[0], caller.pc);

    for (uintptr_t pc = 1; cg_site_of_pc(pc); pc++) {
    }
    ck_assert_uint_eq(cg_site_limit(), 1 << CG_SITE_BITS);
    ck_assert_uint_ne(cg_site_of_pc(1), 0);
    ck_assert_uint_eq(cg_site_frames(0, &found), 0);
    ck_assert_uint_eq(cg_site_frames(cg_site_limit(), &found), 0);
}
END_TEST

START_TEST(finds_modules) {
    struct cg_module own, libc;
    ck_assert(cg_module_of((uintptr_t)follow, &own));
    ck_assert(own.is_executable && own.path[0] == '/' && strstr(own.path, "test_site"));
    ck_assert(own.start <= (uintptr_t)follow && (uintptr_t)&mismatches < own.end);
    ck_assert(cg_module_of((uintptr_t)strerror(0), &libc));
    ck_assert(!libc.is_executable && strstr(libc.path, "libc"));
    const uint8_t *id = NULL;
    ck_assert_uint_ge(cg_module_build_id(&libc, &id), 8);
    ck_assert(libc.start < (uintptr_t)id && (uintptr_t)id < libc.end);
    ck_assert(!cg_module_of((uintptr_t)&own, &own));
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF(
        "site", tells_apart_callers_at_equal_depth, agrees_with_libgcc_on_random_routes_and_depths,
        is_not_misled_by_a_stale_return_address, never_rereads_where_a_smashed_frame_pointed,
        may_be_interrupted_by_a_handler_that_captures, gives_every_thread_the_same_site,
        keeps_single_lines_longest_when_full, finds_modules);
}
