/* The start, the fork and the end of a process. */
#include "hooks/process/process.h"

#include "asan/asan.h"
#include "base/options.h"
#include "canary/array_search.h"
#include "events/events.h"
#include "heap/heap.h"
#include "hooks/cuda/lookup.h"
#include "hooks/cuda/start.h"
#include "hooks/libc/allocator.h"
#include "hooks/libc/call.h"
#include "hooks/messages/attach.h"
#include "hooks/process/ending.h"
#include "hooks/process/fatal.h"
#include "hooks/process/inheritance.h"
#include "hooks/process/monitor.h"
#include "hooks/process/signal_mask.h"
#include "hooks/process/termination.h"
#include "hooks/python/python.h"
#include "model/names.h"
#include "model/roots.h"
#include "model/tools.h"
#include "os/exports.h"
#include "os/loader.h"
#include "os/os.h"
#include "os/thread.h"
#include "report/family.h"
#include "report/history.h"
#include "report/label.h"
#include "report/output/output.h"
#include "report/pinpoint.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/suppress/suppress.h"
#include "symbols/symbols.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* A child of vfork shares our memory, and must not finish on its parent's behalf. */
static pid_t process_id;
static bool is_forked;
static atomic_bool is_driver_ending;

bool cg_process_may_share_memory(void) {
    return getpid() != process_id;
}

bool cg_process_is_bystander(void) {
    if (cg_run.uses_cuda)
        return false;
    const char *launched = cg_environment(CG_LAUNCHED_VARIABLE);
    return is_forked || (launched && strtol(launched, NULL, 10) != getpid());
}

static void read_options(void) {
    struct cg_text text = cg_output_buffer();
    if (!cg_options_parse(&cg_options, cg_environment(CG_OPTIONS_VARIABLE), &text) ||
        !cg_pinpoint_parse(&cg_pinpoint, cg_options.pinpoint_site, &text)) {
        cg_output_line(CG_OPTIONS_VARIABLE ": %s", text.bytes);
        cg_exit(CG_STATUS_USAGE);
    }
    if (cg_options.help) {
        cg_options_help(&text, false);
        cg_output_text(&text);
    }
}

/* Runs before the driver's own exit handler, while device guards can still be read. */
static void before_driver_ends(void) {
    if (atomic_exchange(&is_driver_ending, true))
        return;
    bool may_call_driver = cg_run.uses_cuda && cg_ending_may_call_driver();
    cg_event_driver_will_end(may_call_driver);
    if (!cg_run.uses_cuda) { /* a forked child, with its parent's exit handlers */
        cg_driver_stand_aside();
    } else if (!may_call_driver) {
        cg_count(CG_COUNT_SKIPPED_EXIT_CHECKS);
    } else if (cg_run.has_asan && cg_run.findings) { /* LeakSanitizer would tell it all again */
        fflush(NULL);
        cg_report_finish();
    }
}

static __typeof__(&pthread_once) _Atomic next_once;

static CG_COLD int run_once_slowly(pthread_once_t *once, void (*routine)(void), uintptr_t pc,
                                   uintptr_t sp, uintptr_t fp) {
    if (is_driver_ending)
        cg_event_late_call(&(struct cg_caller){pc, sp, fp, CG_BY_MALLOC});
    CG_STORE(next_once, CG_NEXT(pthread_once));
    return next_once(once, routine);
}

/* Every function of the runtime begins with this, also one that is linked statically and has shut
 * down. Nothing else shows such a call. */
CG_HOT CG_EXPORT int pthread_once(pthread_once_t *once, void (*routine)(void)) {
    if (CG_LIKELY(next_once && !is_driver_ending))
        return next_once(once, routine);
    return run_once_slowly(once, routine, CG_CALLER_APART);
}

/* Exit handlers run in reverse order, so this must follow cuInit. */
static void await_driver_end(void) {
    atexit(before_driver_ends);
}

static void on_first_cuda_call(void) {
    await_driver_end(); /* in case cuInit fails, or has been called already */
    cg_event_first_cuda_call();
    cg_python_note_first_cuda_call();
    cg_monitor_start();
    cg_termination_start();
}

/* A thread that has just repaired a guard holds the only evidence, and has yet to report it. */
static void await_other_threads_finding(void) {
    const uint64_t patience_ns = 1000000000;
    uint64_t repaired_ns = cg_heap_latest_repair_elsewhere_ns();
    while (repaired_ns && !cg_run.findings && cg_now_ns() - repaired_ns < patience_ns)
        cg_sleep_us(1000);
}

static void finish(void) {
    cg_report_conclude(cg_inheritance_heads_run(), !cg_process_is_bystander());
}

/* Launchers such as torchrun, and their helpers, load the driver and never start it. In mpirun,
 * hwloc starts it, only to list the devices. */
static bool has_missed_cuda(void) {
    if (cg_run.uses_cuda || cg_lookup_has_intercepted() || !cg_lookup_driver_is_loaded())
        return false;
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    return !(children.ru_minflt || cg_process_is_bystander()) ||
           (cg_has_open_file("/dev/nvidia-uvm") && !cg_is_loaded("libhwloc."));
}

static void after_destructors(int status, void *unused) {
    (void)status;
    (void)unused;
    if (cg_run.ending_signal)
        cg_ending_yield();
    cg_ending_prolong();
    cg_event_destructors_done();
    await_other_threads_finding();
    cg_run.missed_cuda = has_missed_cuda();
    if (cg_report_may_change_status())
        fflush(NULL); /* exit would, but the status has to change */
    finish();
}

/* For the ways out that run no exit handler. All are allowed in a signal handler, where a call of
 * the driver is not. */
static void verify_guards(void) {
    bool has_driver = cg_run.has_working_call && !is_driver_ending;
    bool may_call = has_driver && !cg_ending_is_in_handler() && cg_ending_may_call_driver();
    if (has_driver && !may_call)
        cg_count(CG_COUNT_SKIPPED_EXIT_CHECKS);
    cg_event_check_all(&(struct cg_call){.may_call_driver = may_call});
    await_other_threads_finding();
}

static void before_sudden_exit(void) {
    if (cg_process_may_share_memory())
        return;
    cg_ending_yield();
    cg_fatal_exit();
    verify_guards();
    finish();
}

void cg_process_will_be_killed(const char *signal_name, cg_site site) {
    if (cg_run.has_working_call && !is_driver_ending)
        cg_count(CG_COUNT_SKIPPED_EXIT_CHECKS);
    cg_event_check_all(&(struct cg_call){.entry = signal_name, .site = site});
    await_other_threads_finding();
    cg_report_finish();
}

bool cg_process_will_exec(void) {
    if (cg_process_may_share_memory())
        return false;
    if (cg_run.ending_signal)
        cg_ending_yield();
    if (!cg_process_is_bystander()) /* or each fork and exec would read all of the parent's heap */
        verify_guards();
    return cg_report_before_exec();
}

CG_EXPORT void _exit(int status) {
    before_sudden_exit();
    cg_exit(status);
}

CG_EXPORT void _Exit(int status) {
    _exit(status);
}

static void in_forked_child(void) {
    is_forked = true;
    process_id = getpid();
    cg_locks_after_fork();
    cg_threads_after_fork();
    cg_symbols_after_fork();
    cg_report_after_fork();
    cg_event_forked();
}

__attribute__((constructor)) static void start(int count, char **arguments) {
    static const struct cg_asan_observer asan_observer = {cg_event_asan_reported,
                                                          cg_event_will_free_foreign, finish};
    (void)count;
    process_id = getpid();
    cg_run.arguments = arguments;
    read_options();
    cg_asan_finish_restart();
    cg_family_start();
    cg_inheritance_start();
    cg_output_start();
    if (cg_run.uses_cuda)
        cg_output_require_paths();
    cg_label_start(arguments);
    cg_suppressions_start();
    cg_tools_detect();
    cg_run.has_asan = cg_asan_is_present();
    cg_run.malloc_owner = cg_malloc_other_owner();
    cg_thread_prepare();
    cg_report_name_buffers_with(cg_name_apply);
    cg_report_find_arrays_with(cg_array_find);
    cg_events_hear_heap();
    cg_libc_calls_start();
    cg_roots_start();
    cg_asan_observe(&asan_observer);
    cg_signals_start();
    if (cg_signal_may_be_trap(SIGTRAP))
        cg_event_traps_are_handled();
    cg_python_start();
    cg_messages_start();
    cg_driver_on_first_call(on_first_cuda_call);
    cg_driver_on_started(await_driver_end);
    if (cg_run.uses_cuda)
        on_first_cuda_call(); /* another library's constructor came first */
    pthread_atfork(NULL, NULL, in_forked_child);
    /* Registered before main, and not tied to this library, it runs after every destructor. */
    on_exit(after_destructors, NULL);
    at_quick_exit(before_sudden_exit);
}
