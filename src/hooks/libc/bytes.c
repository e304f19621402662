/* libc's functions that copy, set and compare a given number of bytes or wide characters. */
#include "hooks/libc/call.h"

#include "base/options.h"

/* Both return the count to go on with: after a finding, what fits. */
static size_t will_set(struct cg_libc_hook *hook, void *to, size_t count, size_t unit,
                       size_t room) {
    size_t bytes = cg_libc_touch(hook, to, cg_size_multiply(count, unit), CG_ACCESS_WRITE);
    cg_libc_will_write(hook, to, cg_size_multiply(room, unit));
    return hook->call.is_stopped ? bytes / unit : count;
}

static size_t will_copy(struct cg_libc_hook *hook, void *to, const void *from, size_t count,
                        size_t unit, size_t room) {
    size_t bytes = cg_libc_touch(hook, to, cg_size_multiply(count, unit), CG_ACCESS_WRITE);
    bytes = cg_libc_touch(hook, from, bytes, CG_ACCESS_READ);
    cg_libc_will_write(hook, to, cg_size_multiply(room, unit));
    return hook->call.is_stopped ? bytes / unit : count;
}

static size_t will_compare(struct cg_libc_hook *hook, const void *one, const void *other,
                           size_t count, size_t unit) {
    size_t bytes = cg_size_multiply(count, unit);
    return hook->is_checked ? cg_event_will_compare(&hook->call, one, other, bytes) / unit : count;
}

/* Sorting and searching make many short comparisons, and wait for each. A site's first 255 are
 * checked, and then one in 256 of a thread's, which is counted for them all. */
static _Atomic uint8_t site_comparisons[1 << 12];
static CG_THREAD_LOCAL uint8_t comparisons_to_pass;

CG_INLINE bool is_passed_over(uintptr_t pc, size_t bytes) {
    if (CG_UNLIKELY(bytes > CG_SHORT_CALL_BYTES))
        return false;
    _Atomic uint8_t *calls = &site_comparisons[pc % CG_COUNT(site_comparisons)];
    uint8_t count = *calls;
    if (CG_UNLIKELY(count < UINT8_MAX)) {
        CG_STORE(*calls, count + !cg_options.exact);
        return false;
    }
    if (CG_LIKELY(comparisons_to_pass--))
        return true;
    struct cg_history *history = cg_this_history ? cg_this_history : &cg_shared_history;
    history->counts[CG_COUNT_COMPARISONS] += UINT8_MAX + 1;
    history->counts[CG_COUNT_COMPARISONS_TRIED]++;
    return false;
}

#define MAY_SET(unit, room, and_source)                                                            \
    (count <= (room) &&                                                                            \
     (CG_IS_HOUSEKEEPING(count) ||                                                                 \
      (CG_MAY_WRITE(to, cg_size_multiply(count, unit), CG_ANY_ROOM) && (and_source))))

#define SETS(type, entry, symbol, parameters, arguments, unit, room)                               \
    CG_LIBC_HOOK(type, entry, symbol, parameters, arguments, MAY_SET(unit, room, true),            \
                 (count = will_set(&hook, to, count, unit, room), next arguments))

#define COPIES(type, entry, symbol, parameters, arguments, unit, room)                             \
    CG_LIBC_HOOK(type, entry, symbol, parameters, arguments,                                       \
                 MAY_SET(unit, room, CG_MAY_READ(from, cg_size_multiply(count, unit))),            \
                 (count = will_copy(&hook, to, from, count, unit, room), next arguments))

#define SET(name, unit)                                                                            \
    SETS(void *, name, name, (void *to, int value, size_t count), (to, value, count), unit,        \
         CG_ANY_ROOM)                                                                              \
    SETS(void *, name, __##name##_chk, (void *to, int value, size_t count, size_t room),           \
         (to, value, count, room), unit, room)

#define COPY(name, unit)                                                                           \
    COPIES(void *, name, name, (void *to, const void *from, size_t count), (to, from, count),      \
           unit, CG_ANY_ROOM)                                                                      \
    COPIES(void *, name, __##name##_chk, (void *to, const void *from, size_t count, size_t room),  \
           (to, from, count, room), unit, room)

#define COMPARE(name, unit)                                                                        \
    CG_LIBC_HOOK(                                                                                  \
        int, name, name, (const void *one, const void *other, size_t count), (one, other, count),  \
        CG_LIKELY(is_passed_over(CG_RETURN_ADDRESS, count)) || CG_IS_HOUSEKEEPING(count) ||        \
            (CG_MAY_READ(one, cg_size_multiply(count, unit)) &&                                    \
             CG_MAY_READ(other, cg_size_multiply(count, unit))),                                   \
        next(one, other, will_compare(&hook, one, other, count, unit)))

/* clang-format off */
COPY(memcpy, 1)
COPY(memmove, 1)
COPY(mempcpy, 1)
COPY(wmemcpy, sizeof(wchar_t))
COPY(wmemmove, sizeof(wchar_t))
COPY(wmempcpy, sizeof(wchar_t))
COPIES(void, bcopy, bcopy, (const void *from, void *to, size_t count), (from, to, count), 1, CG_ANY_ROOM)
SET(memset, 1)
SET(wmemset, sizeof(wchar_t))
SETS(void, bzero, bzero, (void *to, size_t count), (to, count), 1, CG_ANY_ROOM)
SETS(void, explicit_bzero, explicit_bzero, (void *to, size_t count), (to, count), 1, CG_ANY_ROOM)
SETS(void, explicit_bzero, __explicit_bzero_chk, (void *to, size_t count, size_t room), (to, count, room), 1, room)
COMPARE(memcmp, 1)
COMPARE(bcmp, 1)
COMPARE(wmemcmp, sizeof(wchar_t))
/* clang-format on */
