#include "hooks/cuda/hook.h"

#include "asan/asan.h"

#include "hooks/cuda/handle.h"
#include "hooks/cuda/services.h"
#include "hooks/cuda/start.h"
#include "report/output/output.h"
#include "report/report.h"
#include "report/summary.h"
#include <dlfcn.h>

/* Enough to pass the runtime and a library's layers, and reach the user's frames. */
enum {
    SITE_FRAMES = 20
};

static CG_THREAD_LOCAL bool is_active;
static CG_THREAD_LOCAL bool is_set_up; /* not until a call has worked, and never under ASan */
static void (*on_first_call)(void);
static void (*_Atomic on_started)(void);

bool cg_driver_call_is_active(void) {
    return is_active;
}

void cg_driver_stand_aside(void) {
    is_active = true;
}

void cg_driver_on_first_call(void (*first_call)(void)) {
    on_first_call = first_call;
}

void cg_driver_on_started(void (*started)(void)) {
    on_started = started;
}

void cg_after_init(struct cg_hook *hook) {
    void (*started)(void) = hook->result ? NULL : atomic_exchange(&on_started, NULL);
    if (started)
        started();
    cg_hook_hide(hook);
}

static CUresult no_driver(void) {
    return CUDA_ERROR_NO_DEVICE;
}

static CUresult no_such_entry(void) {
    return CUDA_ERROR_NOT_FOUND;
}

/* The linker may have dropped the driver from the program's needs, since cuguard has its names. */
CG_COLD static void *find_real(struct cg_entry *entry) {
    void *driver = cg_driver_open(true);
    void *real = driver ? cg_driver_entry(driver, entry->name) : NULL;
    if (real) {
        entry->real = real;
        return real;
    }
    static atomic_bool has_complained;
    const char *error = dlerror();
    if (!atomic_exchange(&has_complained, true))
        cg_output_line("%s cannot be called: %s", entry->name, error);
    return driver ? (void *)no_such_entry : (void *)no_driver;
}

CG_COLD static void begin_using_cuda(void) {
    cg_driver_services_start();
    cg_cuda.driver_version(&cg_run.driver_version);
    if (__atomic_exchange_n(&cg_run.uses_cuda, true, __ATOMIC_ACQ_REL))
        return;
    cg_report_start();
    if (on_first_call)
        on_first_call();
}

/* Fields are set one by one: copying a struct that was just written stalls the processor. */
CG_INLINE bool begin(struct cg_hook *hook, const struct cg_entry *entry,
                     struct cg_history *history) {
    struct cg_call *call = &hook->call;
    call->entry = entry->name;
    call->origin = NULL;
    hook->entry = entry;
    hook->history = history;
    hook->result = CUDA_ERROR_INVALID_VALUE;
    call->stream = NULL;
    call->is_captured = false;
    call->may_call_driver = true;
    call->site = cg_site_of(&call->caller, SITE_FRAMES);
    call->began = cg_moment_now();
    hook->past = cg_history_begin_call(hook->history, call->entry, call->site, call->began);
    return true;
}

CG_COLD static bool set_up_and_begin(struct cg_hook *hook, struct cg_entry *entry) {
    if (!hook->real)
        hook->real = find_real(entry);
    if (is_active || !entry->real)
        return false;
    is_active = true;
    if (!cg_run.uses_cuda)
        begin_using_cuda();
    cg_thread_learn_stack();
    hook->has_paused_leaks = cg_asan_is_present();
    if (hook->has_paused_leaks)
        cg_asan_pause_leak_tracking();
    struct cg_history *history = cg_history_self();
    is_set_up = cg_this_history && !hook->has_paused_leaks && cg_run.has_working_call;
    return begin(hook, entry, history);
}

CG_HOT bool cg_hook_begin(struct cg_hook *hook, struct cg_entry *entry) {
    hook->has_paused_leaks = hook->has_doubt = false;
    hook->real = atomic_load_explicit(&entry->real, memory_order_acquire);
    if (CG_UNLIKELY(!hook->real || is_active || !is_set_up || !cg_run.uses_cuda))
        return set_up_and_begin(hook, entry);
    is_active = true;
    return begin(hook, entry, cg_this_history);
}

CG_NOINLINE static CUresult end_with_chores(struct cg_hook *hook) {
    uint64_t calls = hook->history->counts[CG_COUNT_CALLS];
    if (!hook->result && !cg_run.has_working_call)
        cg_report_working_call();

    if (hook->has_doubt)
        cg_hook_settle_doubt(hook);
    if (hook->result && hook->result != CUDA_ERROR_NOT_READY)
        cg_event_call_failed(&hook->call, hook->result);
    if (calls % CG_CALLS_A_ROUND == 0)
        cg_event_round_of_calls(&hook->call);
    if (hook->has_paused_leaks)
        cg_asan_resume_leak_tracking();
    is_active = false;
    return hook->result;
}

CG_HOT CUresult cg_hook_end(struct cg_hook *hook) {
    hook->past->result = hook->result;
    atomic_store_explicit(&hook->history->in_progress, NULL, memory_order_relaxed);
    if (CG_UNLIKELY(hook->result || hook->has_doubt || !is_set_up ||
                    hook->history->counts[CG_COUNT_CALLS] % CG_CALLS_A_ROUND == 0))
        return end_with_chores(hook);
    is_active = false;
    return CUDA_SUCCESS;
}
