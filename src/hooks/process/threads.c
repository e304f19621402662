#include "hooks/process/process.h"

#include "asan/asan.h"
#include "canary/stack_top.h"
#include "hooks/process/signal_mask.h"
#include "os/exports.h"
#include "os/os.h"
#include "os/thread.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define REPORT_BYTES (128 * CG_KIB)

CG_EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    const stack_t *ours = cg_thread_storage_if_made(CG_SLOT_SIGNAL_STACK);
    bool has_ours = ours && ours->ss_sp;
    bool is_disabling = stack && stack->ss_flags == SS_DISABLE;
    int result = CG_NEXT(sigaltstack)(has_ours && is_disabling ? ours : stack, old);
    if (result == 0 && old && has_ours && old->ss_sp == ours->ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

/* Only what is used costs memory. The lowest page is a fence, and MAP_GROWSDOWN keeps it all out of
 * a limit on data; but the gap that the kernel leaves below such a mapping slows every later mmap.
 */
static void enlarge(stack_t *stack, size_t bytes) {
    if (stack->ss_sp)
        cg_pages_unmap(stack->ss_sp, stack->ss_size);
    struct rlimit data;
    bool is_limited = getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY;
    void *pages = cg_pages_map_as(bytes, PROT_READ | PROT_WRITE,
                                  MAP_NORESERVE | MAP_STACK | (is_limited ? MAP_GROWSDOWN : 0));
    *stack = (stack_t){.ss_sp = pages, .ss_size = pages ? bytes : 0};
    if (pages)
        cg_pages_protect(pages, cg_page_size(), PROT_NONE);
}

/* A stack overflow can be reported only from another stack. The program's own SA_ONSTACK handlers
 * then run there too, so it is as large as the thread's own; sigaltstack does not show it. */
static void prepare_signal_stack(void) {
    stack_t current;
    /* ASan sets its own, and unmaps whichever it finds when a thread ends. */
    if (cg_asan_is_present() || CG_NEXT(sigaltstack)(NULL, &current) != 0 ||
        !(current.ss_flags & SS_DISABLE))
        return;
    stack_t *ours = cg_thread_storage(CG_SLOT_SIGNAL_STACK, sizeof *ours);
    struct rlimit addresses; /* under a limit, the program may need nearly all */
    if (!ours || getrlimit(RLIMIT_AS, &addresses) != 0)
        return;
    size_t room = cg_min(cg_thread_stack_bytes(cg_this_thread), addresses.rlim_cur / 1024);
    size_t bytes = cg_align_up(room + REPORT_BYTES, cg_page_size());
    if (ours->ss_size < bytes)
        enlarge(ours, bytes);
    if (ours->ss_sp)
        CG_NEXT(sigaltstack)(ours, NULL);
}

struct start {
    void *(*routine)(void *);
    void *argument;
    uint64_t believed_blocked;
    const struct cg_thread *creator;
};

void cg_thread_prepare(void) {
    cg_thread_learn_stack();
    prepare_signal_stack();
    cg_signal_mask_admit_traps(0);
    cg_stack_top_keep();
}

CG_NOINLINE static struct start begin_thread(struct start *handed) {
    struct start start = *handed;
    if (!cg_this_thread)
        cg_thread_attach(start.creator);
    cg_belief.blocked = start.believed_blocked;
    cg_thread_prepare();
    free(handed);
    errno = 0;
    return start;
}

static void *run_thread(void *handed) {
    struct start start = begin_thread(handed);
    return start.routine(start.argument);
}

/* Attributes can since glibc 2.32. */
static bool gives_mask(const pthread_attr_t *attributes) {
    int (*get_mask)(const pthread_attr_t *, sigset_t *) =
        attributes ? cg_definition_in(cg_libc(), "pthread_attr_getsigmask_np") : NULL;
    sigset_t mask;
    return get_mask && get_mask(attributes, &mask) == 0;
}

CG_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument) {
    __typeof__(pthread_create) *create = CG_NEXT(pthread_create);
    struct start *start = cg_asan_is_present() ? NULL : malloc(sizeof *start);
    if (!start)
        return create(thread, attributes, routine, argument);
    uint64_t blocked = cg_belief.blocked && !gives_mask(attributes) ? cg_belief.blocked : 0;
    *start = (struct start){routine, argument, blocked, cg_this_thread};
    int error = create(thread, attributes, run_thread, start);
    if (error)
        free(start);
    return error;
}
