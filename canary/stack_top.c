#include "canary/stack_top.h"

#include "base/arena.h"
#include "os/thread.h"
#include "report/report.h"
#include "unwind/unwind.h"
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

extern void *__libc_stack_end;

enum {
    MOST_THREAD_BYTES = 256 * 1024
};

struct top {
    unsigned thread;
    bool was_overwritten;
    const uintptr_t *witness; /* a word in it that never changes */
    uintptr_t start;
    size_t bytes, capacity;
    char *copy;
};

void cg_stack_top_keep(void) {
    struct top *top = cg_thread_storage(CG_SLOT_STACK_TOP, sizeof *top);
    if (!top)
        return;
    const struct cg_thread *self = cg_this_thread;
    bool is_main = self->id == getpid();
    uintptr_t start = (uintptr_t)(is_main ? __libc_stack_end : __builtin_frame_address(0));
    const uintptr_t *witness = is_main ? __libc_stack_end : (void *)&cg_this_thread;
    size_t bytes = self->stack_high - start;
    if (start < self->stack_low || start >= self->stack_high ||
        (uintptr_t)witness - start >= bytes || (!is_main && bytes > MOST_THREAD_BYTES))
        return;
    char *copy = bytes > top->capacity ? cg_arena_alloc(bytes) : top->copy;
    if (!copy)
        return;
    memcpy(copy, (void *)start, bytes);
    *top = (struct top){self->number, false, witness, start, bytes, cg_max(bytes, top->capacity),
                        copy};
}

void cg_stack_top_repair(void) {
    long id = syscall(SYS_gettid); /* cg_thread_id would touch errno, by way of the damage */
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        struct top *top = thread->storage[CG_SLOT_STACK_TOP];
        if (thread->id != id || thread->state != CG_THREAD_RUNNING || !top || !top->copy ||
            top->thread != thread->number ||
            *top->witness ==
                *(const uintptr_t *)(top->copy + ((uintptr_t)top->witness - top->start)))
            continue;
        for (size_t i = 0; i < top->bytes; i++) /* as would the hook of memcpy */
            ((volatile char *)top->start)[i] = top->copy[i];
        top->was_overwritten = true;
    }
}

bool cg_stack_top_explain(const void *context, uintptr_t address) {
    const struct top *top = cg_thread_storage_if_made(CG_SLOT_STACK_TOP);
    if (!top || !top->was_overwritten || address < top->start + top->bytes ||
        cg_context_fault_access(context) != CG_FAULT_WRITE)
        return false;
    cg_report(&(struct cg_finding){.problem = CG_RAN_OFF_STACK,
                                   .origin = CG_ORIGIN_HOST,
                                   .strength = CG_PROVEN,
                                   .at = cg_site_of_signal(context)});
    return true;
}
