#include "check/access/libc_variables.h"

#include "base/options.h"
#include "canary/bounds.h"
#include "canary/locals.h"
#include "model/room.h"
#include "os/module.h"
#include "os/os.h"
#include "report/history.h"
#include "unwind/unwind.h"
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_QUESTIONS = 256, /* of a call site; then one in this many */
    MOST_FRAMES = 256,
    STACK_NEEDED_BYTES = 24 * 1024
};

static bool is_due(uint16_t *questions) {
    if (++*questions < 2 * FIRST_QUESTIONS)
        return *questions <= FIRST_QUESTIONS || cg_options.exact;
    *questions = FIRST_QUESTIONS;
    return true;
}

/* A signal handler and a child of vfork must not start the helper. */
static bool may_ask(const struct cg_caller *caller) {
    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, caller);
    for (int i = 0; i < MOST_FRAMES && cg_unwind_step(&frame); i++)
        if (frame.is_interrupted)
            return false;
    return syscall(SYS_gettid) == cg_this_thread->id;
}

static CG_NOINLINE bool ask(const struct cg_caller *caller, const struct cg_access *access,
                            struct cg_fit latest[2], struct cg_block *variable) {
    CG_KEEP_ERRNO;
    uintptr_t start = access->start;
    if (!may_ask(caller))
        return false;
    cg_count(CG_COUNT_LIBC_VARIABLES_TRIED);
    if (cg_locals_may_exist() && cg_local_find(caller, start, variable))
        return !cg_block_holds(variable, start) || access->bytes > cg_block_end(variable) - start;
    if (cg_bounds_are_crossed(caller, start, access->bytes, access->kind == CG_ACCESS_WRITE,
                              variable))
        return true;
    latest[1] = latest[0];
    latest[0] = (struct cg_fit){
        caller->pc, cg_is_on_own_stack(start) ? caller->sp : 0, variable->start,
        variable->size ? cg_block_end(variable) : start + access->bytes, variable->size};
    return false;
}

bool cg_libc_crosses_variable(const struct cg_caller *caller, const struct cg_access *access,
                              struct cg_block *variable) {
    uintptr_t start = access->start;
    if (!cg_run.uses_cuda || cg_code_is_known_as_system(caller->pc) || !cg_this_thread)
        return false;
    const struct cg_fit *fit = cg_fit_at(start, caller->pc, caller->sp);
    if (fit && access->bytes <= fit->end - start)
        return false;
    struct cg_module module;
    if (cg_code_is_system(caller->pc) ||
        (!cg_is_on_own_stack(start) && !cg_module_of(start, &module)))
        return false;

    cg_count(CG_COUNT_LIBC_VARIABLES);
    bool has_stack =
        cg_is_on_own_stack(caller->sp) && cg_is_on_own_stack(caller->sp - STACK_NEEDED_BYTES);
    struct cg_fits *fits = has_stack ? cg_thread_storage(CG_SLOT_VARIABLES, sizeof *fits) : NULL;
    return fits &&
           ((fit && fit->is_whole_variable) ||
            is_due(&fits->questions[cg_hash_bits(caller->pc, CG_ASKING_SITE_BITS)])) &&
           ask(caller, access, fits->latest[cg_hash_bits(caller->pc, CG_FIT_SITE_BITS)], variable);
}
