/* The helper's life as a process. What it reads from files is in e2e/test_debug_information.py. */
#include "base/lock.h"
#include "runner.h"
#include "symbols/helper.h"
#include "symbols/symbols.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DESCRIPTORS = 1024,
    LONG_WAIT_MS = 30000
};

static volatile sig_atomic_t interruptions;

static void note_fork(void) {
    interruptions++;
}

static void note_signal(int number) {
    (void)number;
    interruptions++;
}

/* A name that was never asked about, so that no cache can answer. */
static bool helper_answers(void) {
    static _Atomic int asked;
    char mangled[32], expected[32];
    int number = 10000 + asked++;
    snprintf(mangled, sizeof mangled, "_Z6f%dv", number);
    snprintf(expected, sizeof expected, "f%d", number);
    return strcmp(cg_symbols_demangle(mangled, false), expected) == 0;
}

static const struct cg_frame *frame_of(void (*function)(void)) {
    const struct cg_frame *frames;
    size_t count = cg_symbols_frames((uintptr_t)function + 1, &frames);
    return &frames[count - 1];
}

static size_t read_process_file(long process, const char *name, char *bytes, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", process, name);
    int file = open(path, O_RDONLY);
    ssize_t count = read(file, bytes, capacity - 1);
    close(file);
    bytes[count > 0 ? count : 0] = '\0';
    return count > 0 ? (size_t)count : 0;
}

/* The helper's only argument is the process that it serves. */
static int helper_of(int owner) {
    DIR *processes = opendir("/proc");
    long found = 0;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        char command[4096] = "";
        long process = strtol(entry->d_name, NULL, 10);
        read_process_file(process, "cmdline", command, sizeof command - 1);
        if (strstr(command, "cuguard-debuginfo") &&
            strtol(command + strlen(command) + 1, NULL, 10) == owner)
            found = process;
    }
    closedir(processes);
    ck_assert(found);
    return (int)found;
}

static bool ends_after(int helper, int victim) {
    struct pollfd watched = {.fd = (int)syscall(SYS_pidfd_open, helper, 0), .events = POLLIN};
    return kill(victim, SIGKILL) == 0 && poll(&watched, 1, LONG_WAIT_MS) == 1;
}

static int helper_socket(void) {
    struct stat status;
    for (int descriptor = DESCRIPTORS; descriptor > DESCRIPTORS / 2; descriptor--)
        if (fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
            return descriptor;
    return -1;
}

START_TEST(a_function_is_named_once) {
    errno = EDOM;
    const struct cg_frame *frame = frame_of(note_fork);
    ck_assert_int_eq(errno, EDOM);
    ck_assert_pstr_eq(frame->name, "note_fork");
    ck_assert(strstr(frame->module, "/test_symbols"));
    ck_assert_ptr_eq(frame_of(note_fork), frame);
    ck_assert_ptr_null(cg_symbols_failure());
}

START_TEST(an_address_in_no_module_is_kept) {
    const struct cg_frame *frames;
    ck_assert_uint_eq(cg_symbols_frames(0x1235, &frames), 1);
    ck_assert(!frames->name && !frames->module && frames->offset == 0x1234);
}

START_TEST(names_are_demangled_and_shortened) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"_Znonsense", "_Znonsense"},
        {"_ZN2ns5scaleIfEEvPT_", "ns::scale<float>"},
        {"_ZN12_GLOBAL__N_14stepEv.cold", "step"},
        {"_ZNSt6vectorISt4pairIiiESaIS1_EE5clearEv", "std::vector<...>::clear"},
        {"_ZN1AlsEi", "A::operator<<"},
        {"_ZNK1AptEv", "A::operator->"},
        {"_Z4nameB5cxx11v", "name"},
        {"_ZZN1A3runEiENKUliE_clEi", "A::run::{lambda}::operator()"},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++)
        ck_assert_str_eq(cg_symbols_demangle(cases[i][0], false), cases[i][1]);
    ck_assert_str_eq(cg_symbols_demangle("_ZN2ns5scaleIfEEvPT_", true), "ns::scale<float>(float*)");
}

static void expect_unseen_helper(void) {
    signal(SIGCHLD, note_signal);
    pthread_atfork(note_fork, note_fork, note_fork);
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    ck_assert(helper_answers());
    close(ends[1]);
    char byte;
    ck_assert_int_eq(read(ends[0], &byte, 1), 0);
    ck_assert(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);

    int helper = helper_of(getpid());
    ck_assert_int_ne(getsid(helper), getsid(0));
    ck_assert(ends_after(helper, helper));
    ck_assert(helper_answers());
    ck_assert(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    ck_assert_int_eq(interruptions, 0);
}

START_TEST(the_program_never_sees_the_helper) {
    expect_unseen_helper();
}

START_TEST(nor_does_a_subreaper) {
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    expect_unseen_helper();
}

START_TEST(only_the_search_path_is_passed_on) {
    setenv("LD_PRELOAD", "libm.so.6", true);
    setenv("DEBUGINFOD_URLS", "file:///nowhere", true);
    char *expected, found[8192];
    const char *needed = getenv("LD_LIBRARY_PATH");
    ck_assert(asprintf(&expected, "LD_LIBRARY_PATH=/nowhere:%s", needed ? needed : "/none") > 0);
    putenv(expected);
    ck_assert(helper_answers());
    size_t bytes = read_process_file(helper_of(getpid()), "environ", found, sizeof found);
    ck_assert_str_eq(found, expected);
    ck_assert_uint_eq(bytes, strlen(expected) + 1);
}

START_TEST(a_reused_descriptor_is_left_alone) {
    ck_assert(helper_answers());
    int taken = helper_socket(), ends[2];
    ck_assert_int_eq(fcntl(taken, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    ck_assert_int_eq(dup2(ends[0], taken), taken);
    close(ends[0]);
    ck_assert(helper_answers());
    char byte;
    ck_assert(read(ends[1], &byte, 1) == -1 && errno == EAGAIN);
}

START_TEST(a_hung_helper_is_given_up) {
    ck_assert(helper_answers());
    kill(helper_of(getpid()), SIGSTOP);
    cg_helper_patience_ms = 50;
    const struct cg_frame *frame = frame_of(note_fork);
    ck_assert(!frame->name && frame->module && frame->offset);
    ck_assert_pstr_eq(cg_symbols_failure(), "cuguard-debuginfo did not answer in time");
}

START_TEST(a_shortage_of_descriptors_passes) {
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    const char *name = frame_of(note_fork)->name;
    setrlimit(RLIMIT_NOFILE, &usual);
    ck_assert(!name && cg_symbols_failure());
    ck_assert_pstr_eq(frame_of(note_fork)->name, "note_fork");
    ck_assert_ptr_null(cg_symbols_failure());
}

START_TEST(a_child_has_its_own_helper_which_ends_with_it) {
    ck_assert(helper_answers());
    int child = fork(), status;
    if (child == 0) {
        cg_locks_after_fork();
        cg_symbols_after_fork();
        if (helper_socket() < 0 && helper_answers())
            raise(SIGSTOP);
        _exit(EXIT_FAILURE);
    }
    ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    ck_assert(ends_after(helper_of(child), child));
    ck_assert(helper_answers());
}

static int stopped_helper, its_socket;
static volatile sig_atomic_t refusals;

/* While a request lies unread, the interrupted code is in the middle of asking. */
static void ask_in_between(int number) {
    (void)number;
    int unread = 0;
    if (refusals || ioctl(its_socket, TIOCOUTQ, &unread) != 0 || !unread)
        return;
    refusals += !helper_answers();
    kill(stopped_helper, SIGCONT);
}

START_TEST(an_interrupted_thread_does_not_wait_for_itself) {
    ck_assert(helper_answers());
    stopped_helper = helper_of(getpid());
    its_socket = helper_socket();
    kill(stopped_helper, SIGSTOP);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ask_in_between}, NULL);
    ualarm(1000, 1000);
    ck_assert(helper_answers());
    ualarm(0, 0);
    ck_assert_int_eq(refusals, 1);
    ck_assert_ptr_null(cg_symbols_first_gap());
}

static void *ask_often(void *success) {
    for (int round = 0; round < 100; round++)
        if (!frame_of(note_fork)->name || !helper_answers())
            return NULL;
    return success;
}

START_TEST(threads_on_small_stacks_share_the_helper) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_t threads[4];
    for (size_t i = 0; i < CG_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], &small, ask_often, threads), 0);
    for (size_t i = 0; i < CG_COUNT(threads); i++) {
        void *success;
        ck_assert(pthread_join(threads[i], &success) == 0 && success);
    }
}

Suite *test_suite(void) {
    return SUITE_OF("symbols", a_function_is_named_once, an_address_in_no_module_is_kept,
                    names_are_demangled_and_shortened, the_program_never_sees_the_helper,
                    nor_does_a_subreaper, only_the_search_path_is_passed_on,
                    a_reused_descriptor_is_left_alone, a_hung_helper_is_given_up,
                    a_shortage_of_descriptors_passes, a_child_has_its_own_helper_which_ends_with_it,
                    an_interrupted_thread_does_not_wait_for_itself,
                    threads_on_small_stacks_share_the_helper);
}
