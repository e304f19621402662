#include "hooks/libc/call.h"

#include "hooks/cuda/start.h"
#include "model/explained.h"
#include "model/resolve.h"

/* The linker's bounds of this library's code. */
extern CG_HIDDEN const char __ehdr_start[], __etext[]; // NOLINT(*-reserved-identifier,cert-dcl*)

static bool has_started;

/* Findings need the options, and ASan has checks of its own. */
void cg_libc_calls_start(void) {
    has_started = !cg_asan_is_present();
}

/* Programs linked before glibc 2.14 have a memcpy that allows overlap, and this serves them too. */
CG_COLD void *cg_libc_next(void *_Atomic *cache, const char *symbol) {
    void *next = cg_definition_in(cg_next_module_with(symbol), symbol);
    if (next == cg_definition_in(cg_libc(), "memcpy"))
        next = cg_definition_in(cg_libc(), "memmove");
    *cache = next;
    return next;
}

void cg_libc_begin(struct cg_libc_hook *hook, const char *entry, uintptr_t pc, uintptr_t sp,
                   uintptr_t fp) {
    bool is_own = pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)__etext;
    hook->call.entry = entry;
    hook->call.caller = (struct cg_caller){.pc = pc, .sp = sp, .fp = fp};
    hook->call.is_stopped = hook->is_fortified = false;
    hook->call.stores_trapped = cg_stores_trapped;
    hook->paused_count = 0;
    hook->is_checked = has_started && !is_own && !cg_driver_call_is_active();
}

void cg_libc_open_pages(struct cg_libc_hook *hook, const void *buffer) {
    struct cg_page_trap *trap =
        CG_UNLIKELY(cg_traps_lie_on_live_pages) ? cg_page_trap_near((uintptr_t)buffer) : NULL;
    if (!cg_page_trap_is_stepped(trap))
        return;
    if (hook->paused_count < CG_COUNT(hook->paused))
        cg_page_trap_pause(hook->paused[hook->paused_count++] = trap);
    else
        cg_page_trap_lift(trap);
}

void cg_libc_close_pages(struct cg_libc_hook *hook) {
    while (hook->paused_count)
        cg_page_trap_resume(hook->paused[--hook->paused_count]);
}

void cg_libc_will_write(struct cg_libc_hook *hook, const void *to, size_t room) {
    cg_libc_open_pages(hook, to);
    hook->is_fortified = room != CG_ANY_ROOM;
    if (hook->is_fortified)
        cg_fortify_note(hook->call.entry, to, room);
}

size_t cg_libc_touch(struct cg_libc_hook *hook, const void *start, size_t bytes,
                     enum cg_access_kind kind) {
    if (kind == CG_ACCESS_READ)
        cg_libc_open_pages(hook, start);
    else if (hook->is_checked)
        cg_watchpoints_will_copy(bytes);
    if (!hook->is_checked ||
        bytes <= cg_sure_room(start, hook->call.caller.pc, hook->call.caller.sp))
        return bytes;
    return cg_event_will_touch(&hook->call, (struct cg_access){(uintptr_t)start, bytes, kind});
}

bool cg_libc_will_fill(struct cg_libc_hook *hook, const void *to, size_t limit, size_t room) {
    if (limit > room) /* glibc will abort, so there is no result to wait for */
        cg_libc_touch(hook, to, limit, CG_ACCESS_WRITE);
    else if (hook->is_checked)
        cg_event_will_fill(&hook->call, to, limit);
    if (!hook->call.is_stopped)
        cg_libc_will_write(hook, to, room);
    return !hook->call.is_stopped;
}

void cg_libc_filled(struct cg_libc_hook *hook, struct cg_fill fill) {
    if (hook->is_checked)
        cg_event_filled(&hook->call, &fill);
}
