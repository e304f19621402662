/* libc's functions that read up to a terminator. */
#include "hooks/libc/call.h"

#include <stdio.h>
#include <string.h>

#define WIDE sizeof(wchar_t)

/* How many elements precede the terminator. A call that is not checked is not measured. */
static size_t scan(struct cg_libc_hook *hook, const void *start, size_t limit, size_t unit,
                   int sought) {
    return hook->is_checked
               ? cg_event_will_scan(&hook->call, &(struct cg_scan){start, limit, unit, sought})
               : 0;
}

/* The limit to go on with: after a finding, what the buffer holds. */
static size_t limit_for(struct cg_libc_hook *hook, const void *start, size_t limit, size_t unit,
                        int sought) {
    size_t length = scan(hook, start, limit, unit, sought);
    return hook->call.is_stopped ? length : limit;
}

static bool may_read(struct cg_libc_hook *hook, const void *string, size_t unit, size_t *length) {
    *length = scan(hook, string, SIZE_MAX, unit, 0);
    return !hook->call.is_stopped;
}

enum manner {
    REPLACES,
    PADS, /* to the limit */
    APPENDS
};

/* False after a finding. As much as fits has then been copied, with a terminator. */
static bool will_copy(struct cg_libc_hook *hook, char *to, const void *from, size_t limit,
                      size_t unit, enum manner manner, size_t room) {
    char *end = to + (manner == APPENDS ? scan(hook, to, SIZE_MAX, unit, 0) * unit : 0);
    size_t length = scan(hook, from, limit, unit, 0);
    size_t kept = end - to;
    size_t bytes = kept + cg_size_multiply(manner == PADS ? limit : length + 1, unit);
    size_t fitting = cg_libc_touch(hook, to, bytes, CG_ACCESS_WRITE) / unit * unit;
    cg_libc_will_write(hook, to, cg_size_multiply(room, unit));
    if (hook->call.is_stopped && fitting > kept)
        CG_LIBC(memset)
    (CG_LIBC(mempcpy)(end, from, cg_min(length * unit, fitting - kept - unit)), 0, unit);
    return !hook->call.is_stopped;
}

CG_INLINE bool ends_within(const char *string, size_t bytes, size_t unit) {
    return bytes == SIZE_MAX || (unit == 1 && CG_LIBC(strnlen)(string, bytes) < bytes);
}

#define WRITES(entry, symbol, parameters, arguments, limit, unit, manner, room)                    \
    CG_LIBC_HOOK(void *, entry, symbol, parameters, arguments,                                     \
                 CG_MAY_WRITE(to,                                                                  \
                              (manner) == APPENDS ? SIZE_MAX                                       \
                              : (manner) == PADS  ? cg_size_multiply(limit, unit)                  \
                                                  : 1,                                              \
                              room) &&                                                             \
                     ends_within(from, cg_min(CG_ROOM(from), cg_min(CG_ROOM(to), room)), unit),    \
                 will_copy(&hook, to, from, limit, unit, manner, room) ? next arguments : to)

#define COPY(name, unit, manner)                                                                   \
    WRITES(name, name, (void *to, const void *from), (to, from), SIZE_MAX, unit, manner,           \
           CG_ANY_ROOM)                                                                            \
    WRITES(name, __##name##_chk, (void *to, const void *from, size_t room), (to, from, room),      \
           SIZE_MAX, unit, manner, room)

#define COPY_UP_TO(name, unit, manner)                                                             \
    WRITES(name, name, (void *to, const void *from, size_t limit), (to, from, limit), limit, unit, \
           manner, CG_ANY_ROOM)                                                                    \
    WRITES(name, __##name##_chk, (void *to, const void *from, size_t limit, size_t room),          \
           (to, from, limit, room), limit, unit, manner, room)

/* `stopped` is the result after a finding, and may use the `length` that the buffer holds. */
#define READS(type, name, parameters, arguments, unit, stopped)                                    \
    CG_LIBC_HOOK(type, name, name, parameters, arguments, ends_within(from, CG_ROOM(from), unit),  \
                 __extension__({                                                                   \
                     size_t length = 0;                                                            \
                     may_read(&hook, from, unit, &length) ? next arguments : (stopped);            \
                 }))

#define READS_UP_TO(type, name, parameters, arguments, unit, sought)                               \
    CG_LIBC_HOOK(type, name, name, parameters, arguments,                                          \
                 CG_IS_HOUSEKEEPING(limit) || CG_MAY_READ(from, cg_size_multiply(limit, unit)),    \
                 (limit = limit_for(&hook, from, limit, unit, sought), next arguments))

/* clang-format off */
COPY(strcpy, 1, REPLACES)
COPY(stpcpy, 1, REPLACES)
COPY(strcat, 1, APPENDS)
COPY(wcscpy, WIDE, REPLACES)
COPY(wcscat, WIDE, APPENDS)
COPY_UP_TO(strncpy, 1, PADS)
COPY_UP_TO(stpncpy, 1, PADS)
COPY_UP_TO(strncat, 1, APPENDS)
COPY_UP_TO(wcsncpy, WIDE, PADS)
COPY_UP_TO(wcsncat, WIDE, APPENDS)
READS(size_t, wcslen, (const void *from), (from), WIDE, length)
READS(char *, strdup, (const void *from), (from), 1, CG_LIBC(strndup)(from, length))
READS(int, puts, (const void *from), (from), 1, EOF)
READS(int, fputs, (const void *from, FILE *file), (from, file), 1, EOF)
READS(int, fputs_unlocked, (const void *from, FILE *file), (from, file), 1, EOF)
READS_UP_TO(size_t, strnlen, (const void *from, size_t limit), (from, limit), 1, 0)
READS_UP_TO(size_t, wcsnlen, (const void *from, size_t limit), (from, limit), WIDE, 0)
READS_UP_TO(char *, strndup, (const void *from, size_t limit), (from, limit), 1, 0)
READS_UP_TO(void *, memchr, (const void *from, int sought, size_t limit), (from, sought, limit), 1, sought)
/* clang-format on */

/* strlen is too hot to read its string twice. */
CG_LIBC_SLOW_PATH(size_t, strlen, strlen, (const char *from),
                  hook.is_checked ? scan(&hook, from, SIZE_MAX, 1, 0) : next(from))

static CG_NOINLINE size_t length_in(const char *from, size_t room, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp) {
    size_t length = CG_LIBC(strnlen)(from, room);
    return CG_LIKELY(length < room) ? length : check_strlen(from, pc, sp, fp);
}

__attribute__((used)) size_t hook_strlen(const char *from) {
    size_t room = 0;
    if (CG_LIKELY(next_strlen))
        room = CG_IS_HOUSEKEEPING(0) ? SIZE_MAX : CG_ROOM(from);
    if (room == SIZE_MAX)
        return ((__typeof__(&hook_strlen))next_strlen)(from);
    return room ? length_in(from, room, CG_CALLER_APART) : check_strlen(from, CG_CALLER_APART);
}
