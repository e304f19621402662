/* What the hooks of libc's copying, string, formatting and I/O functions share. */
#pragma once

#include "events/events.h"
#include "hooks/libc/fortify.h"
#include "model/room.h"
#include "os/exports.h"
#include "trap/watchpoints.h"

/* The room that a function without _chk is told of. */
#define CG_ANY_ROOM SIZE_MAX

struct cg_libc_hook {
    struct cg_libc_call call;
    bool is_checked; /* not under ASan, nor for cuguard's own calls */
    bool is_fortified;
    unsigned paused_count;
    struct cg_page_trap *paused[4];
};

/* Until this, every call passes unchecked. */
void cg_libc_calls_start(void);

/* While there are such traps, every call that writes memory takes its slow path. */
CG_INLINE bool cg_libc_minds_traps(void) {
    return cg_watchpoints_in_use || cg_traps_lie_on_live_pages;
}

/* Opens a buffer's trapped pages until the call returns. The kernel would fail on them, and libc
 * would be stepped through them. */
void cg_libc_open_pages(struct cg_libc_hook *hook, const void *buffer);
void cg_libc_close_pages(struct cg_libc_hook *hook);

/* `room` is what _FORTIFY_SOURCE knows of the destination. */
void cg_libc_will_write(struct cg_libc_hook *hook, const void *to, size_t room);

void cg_libc_begin(struct cg_libc_hook *hook, const char *entry, uintptr_t pc, uintptr_t sp,
                   uintptr_t fp);

CG_INLINE void cg_libc_end(struct cg_libc_hook *hook) {
    if (hook->is_fortified)
        cg_fortify_note(NULL, NULL, 0);
    if (CG_UNLIKELY(hook->paused_count))
        cg_libc_close_pages(hook);
}

#define CG_BEGIN_LIBC_HOOK(entry, ...)                                                             \
    __attribute__((cleanup(cg_libc_end))) struct cg_libc_hook hook;                                \
    cg_libc_begin(&hook, entry, __VA_ARGS__)

/* Returns how many of the bytes the call may use. */
size_t cg_libc_touch(struct cg_libc_hook *hook, const void *start, size_t bytes,
                     enum cg_access_kind kind);
/* For a call that writes up to a limit; false if it must not run. If it may, it is about to. */
bool cg_libc_will_fill(struct cg_libc_hook *hook, const void *to, size_t limit, size_t room);
void cg_libc_filled(struct cg_libc_hook *hook, struct cg_fill fill);

enum {
    CG_SHORT_CALL_BYTES = 256
};

/* These are for the entry point itself. A framework's short calls are its own housekeeping, and too
 * many to check. */
#define CG_IS_HOUSEKEEPING(bytes)                                                                  \
    CG_LIKELY((bytes) <= CG_SHORT_CALL_BYTES && cg_code_is_known_as_framework(CG_RETURN_ADDRESS))
#define CG_ROOM(pointer) cg_sure_room(pointer, CG_RETURN_ADDRESS, (uintptr_t)__builtin_dwarf_cfa())
#define CG_MAY_READ(from, bytes) CG_LIKELY((bytes) <= CG_ROOM(from))
#define CG_MAY_WRITE(to, bytes, room)                                                              \
    CG_LIKELY(!cg_libc_minds_traps() && (bytes) <= (room) && (bytes) <= CG_ROOM(to))

void *cg_libc_next(void *_Atomic *cache, const char *symbol);

/* The slow path of a hook. It returns `checked`, an expression that may use `hook` and `next`. */
#define CG_LIBC_SLOW_PATH(type, entry, symbol, parameters, checked)                                \
    CG_EXPORT type hook_##symbol parameters __asm__(#symbol);                                      \
    static void *_Atomic next_##symbol;                                                            \
    static CG_NOINLINE type check_##symbol(CG_UNWRAP parameters, uintptr_t pc, uintptr_t sp,       \
                                           uintptr_t fp) {                                         \
        __typeof__(&hook_##symbol) next = next_##symbol;                                           \
        if (CG_UNLIKELY(!next))                                                                    \
            next = cg_libc_next(&next_##symbol, #symbol);                                          \
        CG_BEGIN_LIBC_HOOK(#entry, pc, sp, fp);                                                    \
        return checked;                                                                            \
    }

/* Defines `symbol`, which reports call `entry`. It jumps to the next definition if `is_sound`. */
#define CG_LIBC_HOOK(type, entry, symbol, parameters, arguments, is_sound, checked)                \
    CG_LIBC_SLOW_PATH(type, entry, symbol, parameters, checked)                                    \
    __attribute__((used)) type hook_##symbol parameters {                                          \
        if (CG_LIKELY(next_##symbol && (is_sound)))                                                \
            return ((__typeof__(&hook_##symbol))next_##symbol)arguments;                           \
        return check_##symbol(CG_UNWRAP arguments, CG_CALLER_APART);                               \
    }
