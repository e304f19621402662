/* libc's functions that read and write files and sockets. A call that is stopped fails with EFAULT.
 * A thread may be cancelled inside any of them, so they hold nothing meanwhile. */
#include "hooks/libc/call.h"

#include "os/os.h"
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

static int refuse(int result) {
    errno = EFAULT;
    return result;
}

static bool will_send(struct cg_libc_hook *hook, const void *from, size_t bytes) {
    cg_libc_touch(hook, from, bytes, CG_ACCESS_READ);
    return !hook->call.is_stopped;
}

/* With MSG_TRUNC the result does not say what was written. */
static ssize_t received(struct cg_libc_hook *hook, void *to, size_t limit, int file, off_t offset,
                        int flags, ssize_t result) {
    if (!(flags & MSG_TRUNC))
        cg_libc_filled(hook, (struct cg_fill){to, limit, result < 0 ? 0 : cg_min(result, limit),
                                              result < 0 && errno == EFAULT, file, offset});
    return result;
}

static size_t got_items(struct cg_libc_hook *hook, void *to, size_t size, size_t count, FILE *file,
                        size_t result) {
    bool has_faulted = result < count && errno == EFAULT && ferror_unlocked(file);
    cg_libc_filled(hook, (struct cg_fill){to, cg_size_multiply(count, size), result * size,
                                          has_faulted, .descriptor = -1});
    return result;
}

static char *got_line(struct cg_libc_hook *hook, char *line) {
    size_t bytes = line && hook->is_checked ? CG_LIBC(strlen)(line) + 1 : 0;
    cg_libc_filled(hook, (struct cg_fill){line, bytes, bytes, .descriptor = -1});
    return line;
}

/* The kernel answers a bad list with an error, so it must not crash here. */
static bool can_read(const struct cg_libc_hook *hook, const void *list, size_t bytes) {
    uintptr_t start = (uintptr_t)list, last = start + bytes - 1;
    const struct cg_span *span = cg_span_at(start);
    if (!hook->is_checked || !bytes)
        return false;
    return (span && bytes <= cg_heap_room(span, start)) ||
           (cg_this_thread && start >= hook->call.caller.sp &&
            cg_is_on_own_stack(hook->call.caller.sp) && cg_is_on_own_stack(last)) ||
           (cg_is_readable(start) && cg_is_readable(last));
}

struct parts {
    const struct iovec *each;
    size_t count;
};

static struct parts parts_in(const struct cg_libc_hook *hook, const struct iovec *list,
                             size_t count) {
    bool is_sound = count <= IOV_MAX && can_read(hook, list, count * sizeof *list);
    return (struct parts){list, is_sound ? count : 0};
}

static struct parts parts_of(const struct cg_libc_hook *hook, const struct msghdr *message) {
    return can_read(hook, message, sizeof *message)
               ? parts_in(hook, message->msg_iov, message->msg_iovlen)
               : (struct parts){0};
}

static bool will_gather(struct cg_libc_hook *hook, struct parts parts) {
    for (size_t i = 0; i < parts.count; i++)
        will_send(hook, parts.each[i].iov_base, parts.each[i].iov_len);
    return !hook->call.is_stopped;
}

static bool will_scatter(struct cg_libc_hook *hook, struct parts parts) {
    for (size_t i = 0; i < parts.count; i++) {
        cg_event_will_fill(&hook->call, parts.each[i].iov_base, parts.each[i].iov_len);
        cg_libc_open_pages(hook, parts.each[i].iov_base);
    }
    return !hook->call.is_stopped;
}

static ssize_t scattered(struct cg_libc_hook *hook, struct parts parts, int file, off_t offset,
                         int flags, ssize_t result) {
    for (ssize_t i = 0, done = 0; (size_t)i < parts.count && (result < 0 || done < result); i++) {
        const struct iovec *part = &parts.each[i];
        received(hook, part->iov_base, part->iov_len, file, offset < 0 ? offset : offset + done,
                 flags, result < 0 ? result : result - done);
        done += result < 0 ? 0 : (ssize_t)part->iov_len;
    }
    return result;
}

#define SENDS(name, parameters, arguments)                                                         \
    CG_LIBC_HOOK(ssize_t, name, name, parameters, arguments, CG_MAY_READ(from, bytes),             \
                 will_send(&hook, from, bytes) ? next arguments : refuse(-1))

#define RECEIVES(entry, symbol, parameters, arguments, offset, flags, room)                        \
    CG_LIBC_HOOK(ssize_t, entry, symbol, parameters, arguments, CG_MAY_WRITE(to, limit, room),     \
                 cg_libc_will_fill(&hook, to, limit, room)                                         \
                     ? received(&hook, to, limit, file, offset, flags, next arguments)             \
                     : refuse(-1))

#define GATHERS(name, parameters, arguments, parts)                                                \
    CG_LIBC_HOOK(ssize_t, name, name, parameters, arguments, cg_run.has_asan,                      \
                 will_gather(&hook, parts) ? next arguments : refuse(-1))

#define SCATTERS(name, parameters, arguments, parts, offset, flags)                                \
    CG_LIBC_HOOK(ssize_t, name, name, parameters, arguments, cg_run.has_asan,                      \
                 will_scatter(&hook, parts)                                                        \
                     ? scattered(&hook, parts, file, offset, flags, next arguments)                \
                     : refuse(-1))

#define PUTS_ITEMS(name)                                                                           \
    CG_LIBC_HOOK(size_t, name, name, (const void *from, size_t size, size_t count, FILE *file),    \
                 (from, size, count, file), CG_MAY_READ(from, cg_size_multiply(count, size)),      \
                 will_send(&hook, from, cg_size_multiply(count, size))                             \
                     ? next(from, size, count, file)                                               \
                     : (size_t)refuse(0))

#define GETS_ITEMS(entry, symbol, parameters, arguments, room)                                     \
    CG_LIBC_HOOK(size_t, entry, symbol, parameters, arguments,                                     \
                 CG_MAY_WRITE(to, cg_size_multiply(count, size), room),                            \
                 cg_libc_will_fill(&hook, to, cg_size_multiply(count, size), room)                 \
                     ? got_items(&hook, to, size, count, file, next arguments)                     \
                     : (size_t)refuse(0))

/* Unlike the others, the _chk form aborts only if the line is too long. */
#define GETS_LINE(entry, symbol, parameters, arguments, room)                                      \
    CG_LIBC_HOOK(char *, entry, symbol, parameters, arguments,                                     \
                 CG_MAY_WRITE(to, (size_t)limit, room),                                            \
                 cg_libc_will_fill(&hook, to, limit < 0 ? 0 : cg_min(limit, room), room)           \
                     ? got_line(&hook, next arguments)                                             \
                     : (refuse(0), NULL))

#define LIST parts_in(&hook, list, (size_t)count)

/* clang-format off */
#define AT_OFFSET(read, write, readv, writev) \
    RECEIVES(read, read, (int file, void *to, size_t limit, off_t offset), (file, to, limit, offset), offset, 0, CG_ANY_ROOM) \
    RECEIVES(read, __##read##_chk, (int file, void *to, size_t limit, off_t offset, size_t room), (file, to, limit, offset, room), offset, 0, room) \
    SENDS(write, (int file, const void *from, size_t bytes, off_t offset), (file, from, bytes, offset)) \
    SCATTERS(readv, (int file, const struct iovec *list, int count, off_t offset), (file, list, count, offset), LIST, offset, 0) \
    GATHERS(writev, (int file, const struct iovec *list, int count, off_t offset), (file, list, count, offset), LIST)

#define STREAM(fread, fgets, fwrite) \
    GETS_ITEMS(fread, fread, (void *to, size_t size, size_t count, FILE *file), (to, size, count, file), CG_ANY_ROOM) \
    GETS_ITEMS(fread, __##fread##_chk, (void *to, size_t room, size_t size, size_t count, FILE *file), (to, room, size, count, file), room) \
    GETS_LINE(fgets, fgets, (char *to, int limit, FILE *file), (to, limit, file), CG_ANY_ROOM) \
    GETS_LINE(fgets, __##fgets##_chk, (char *to, size_t room, int limit, FILE *file), (to, room, limit, file), room) \
    PUTS_ITEMS(fwrite)

#undef fread_unlocked
#undef fwrite_unlocked
STREAM(fread, fgets, fwrite)
STREAM(fread_unlocked, fgets_unlocked, fwrite_unlocked)
AT_OFFSET(pread, pwrite, preadv, pwritev)
AT_OFFSET(pread64, pwrite64, preadv64, pwritev64)
RECEIVES(read, read, (int file, void *to, size_t limit), (file, to, limit), -1, 0, CG_ANY_ROOM)
RECEIVES(read, __read_chk, (int file, void *to, size_t limit, size_t room), (file, to, limit, room), -1, 0, room)
RECEIVES(recv, recv, (int file, void *to, size_t limit, int flags), (file, to, limit, flags), -1, flags, CG_ANY_ROOM)
RECEIVES(recv, __recv_chk, (int file, void *to, size_t limit, size_t room, int flags), (file, to, limit, room, flags), -1, flags, room)
RECEIVES(recvfrom, recvfrom, (int file, void *to, size_t limit, int flags, void *peer, socklen_t *size), (file, to, limit, flags, peer, size), -1, flags, CG_ANY_ROOM)
RECEIVES(recvfrom, __recvfrom_chk, (int file, void *to, size_t limit, size_t room, int flags, void *peer, socklen_t *size), (file, to, limit, room, flags, peer, size), -1, flags, room)
SENDS(write, (int file, const void *from, size_t bytes), (file, from, bytes))
SENDS(send, (int file, const void *from, size_t bytes, int flags), (file, from, bytes, flags))
SENDS(sendto, (int file, const void *from, size_t bytes, int flags, const void *peer, socklen_t size), (file, from, bytes, flags, peer, size))
SCATTERS(readv, (int file, const struct iovec *list, int count), (file, list, count), LIST, -1, 0)
SCATTERS(recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags), parts_of(&hook, message), -1, flags)
GATHERS(writev, (int file, const struct iovec *list, int count), (file, list, count), LIST)
GATHERS(sendmsg, (int file, const struct msghdr *message, int flags), (file, message, flags), parts_of(&hook, message))
/* clang-format on */
