/* libc's functions that format into a buffer. */
#include "hooks/libc/call.h"

#include "os/os.h"
#include <stdarg.h>
#include <stdio.h>

enum {
    AMPLE_BYTES = 4096 /* with that much room, it does not pay to format twice */
};

extern int __vsprintf_chk(char *to, int flag, size_t room, const char *format, va_list values);
extern int __vsnprintf_chk(char *to, size_t limit, int flag, size_t room, const char *format,
                           va_list values);

static int filled(struct cg_libc_hook *hook, char *to, size_t limit, int length) {
    size_t bytes = length < 0 ? 0 : cg_min((size_t)length + 1, limit);
    cg_libc_filled(hook, (struct cg_fill){to, bytes, bytes, .descriptor = -1});
    return length;
}

static int length_of(const char *format, va_list values) {
    CG_KEEP_ERRNO;
    va_list copy;
    va_copy(copy, values);
    int length = CG_LIBC(vsnprintf)(NULL, 0, format, copy);
    va_end(copy);
    return length;
}

/* For sprintf, which has no limit. False after a finding; what fits has then been written. */
static bool will_print(struct cg_libc_hook *hook, char *to, size_t room, const char *format,
                       va_list values) {
    size_t sure = cg_sure_room(to, hook->call.caller.pc, hook->call.caller.sp);
    size_t fitting = 0;
    if (hook->is_checked && cg_min(sure, room) < AMPLE_BYTES && sure != SIZE_MAX)
        fitting = cg_libc_touch(hook, to, (size_t)length_of(format, values) + 1, CG_ACCESS_WRITE);
    hook->is_checked &= !fitting; /* or the result would be judged again */
    cg_libc_will_write(hook, to, room);
    if (hook->call.is_stopped)
        CG_LIBC(vsnprintf)(to, fitting, format, values);
    return !hook->call.is_stopped;
}

#define PRINTS(room, real)                                                                         \
    (will_print(&hook, to, room, format, values) ? filled(&hook, to, SIZE_MAX, real) : 0)
#define PRINTS_UP_TO(room, real)                                                                   \
    (cg_libc_will_fill(&hook, to, limit, room) ? filled(&hook, to, limit, real) : 0)

/* The arguments of these cannot be passed on, so each calls its va_list form. */
#define VARIADIC(entry, symbol, parameters, checked)                                               \
    CG_EXPORT int hook_##symbol parameters __asm__(#symbol);                                       \
    __attribute__((used)) int hook_##symbol parameters {                                           \
        CG_BEGIN_LIBC_HOOK(#entry, CG_CALLER_APART);                                               \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        int length = checked;                                                                      \
        va_end(values);                                                                            \
        return length;                                                                             \
    }

/* clang-format off */
CG_LIBC_HOOK(int, vsprintf, vsprintf, (char *to, const char *format, va_list values), (to, format, values),
             CG_MAY_WRITE(to, SIZE_MAX, CG_ANY_ROOM), PRINTS(CG_ANY_ROOM, next(to, format, values)))
CG_LIBC_HOOK(int, vsprintf, __vsprintf_chk, (char *to, int flag, size_t room, const char *format, va_list values), (to, flag, room, format, values),
             CG_MAY_WRITE(to, SIZE_MAX, room), PRINTS(room, next(to, flag, room, format, values)))
CG_LIBC_HOOK(int, vsnprintf, vsnprintf, (char *to, size_t limit, const char *format, va_list values), (to, limit, format, values),
             CG_MAY_WRITE(to, limit, CG_ANY_ROOM), PRINTS_UP_TO(CG_ANY_ROOM, next(to, limit, format, values)))
CG_LIBC_HOOK(int, vsnprintf, __vsnprintf_chk, (char *to, size_t limit, int flag, size_t room, const char *format, va_list values), (to, limit, flag, room, format, values),
             CG_MAY_WRITE(to, limit, room), PRINTS_UP_TO(room, next(to, limit, flag, room, format, values)))

VARIADIC(sprintf, sprintf, (char *to, const char *format, ...),
         PRINTS(CG_ANY_ROOM, CG_NEXT(vsprintf)(to, format, values)))
VARIADIC(sprintf, __sprintf_chk, (char *to, int flag, size_t room, const char *format, ...),
         PRINTS(room, CG_NEXT(__vsprintf_chk)(to, flag, room, format, values)))
VARIADIC(snprintf, snprintf, (char *to, size_t limit, const char *format, ...),
         PRINTS_UP_TO(CG_ANY_ROOM, CG_NEXT(vsnprintf)(to, limit, format, values)))
VARIADIC(snprintf, __snprintf_chk, (char *to, size_t limit, int flag, size_t room, const char *format, ...),
         PRINTS_UP_TO(room, CG_NEXT(__vsnprintf_chk)(to, limit, flag, room, format, values)))
/* clang-format on */
