#include "os/os.h"

#include "os/arch.h"
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    KERNEL_SIGSET_BYTES = 8,
    RESERVE_BYTES = 1 << 20,
    WRITE_PATIENCE_MS = 2000
};

static _Atomic bool has_run_out;
static _Atomic long reserve;

/* Returns the result, or minus the error. */
static long call(long number, long a, long b, long c, long d, long e, long f) {
    CG_KEEP_ERRNO;
    long result = syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
}

size_t cg_page_size(void) {
    return (size_t)getpagesize();
}

/* ThreadSanitizer sees no raw system call, so this shows it that pages are unmapped before reuse.
 */
static _Atomic unsigned unmappings;

void *cg_pages_map_as(size_t bytes, int protection, int flags) {
    long pages =
        call(SYS_mmap, 0, (long)bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    (void)atomic_load(&unmappings);
    return pages >= 0 ? (void *)pages : NULL;
}

void *cg_pages_map(size_t bytes) {
    void *pages = cg_pages_map_as(bytes, PROT_READ | PROT_WRITE, 0);
    if (!pages)
        has_run_out = true;
    return pages;
}

void *cg_pages_map_once(void *_Atomic *place, size_t bytes) {
    void *none = NULL;
    void *fresh = *place ? NULL : cg_pages_map(bytes);
    if (fresh && !atomic_compare_exchange_strong(place, &none, fresh))
        cg_pages_unmap(fresh, bytes);
    return *place;
}

bool cg_pages_ran_out(void) {
    return has_run_out;
}

/* A shared mapping merges with no neighbour, so unmapping it lowers the process's count. */
void cg_pages_hold_reserve(void) {
    reserve = call(SYS_mmap, 0, RESERVE_BYTES, PROT_NONE,
                   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserve > 0) /* splits it in three, since a report needs more than one mapping */
        cg_pages_protect((char *)reserve + RESERVE_BYTES / 2, cg_page_size(), PROT_READ);
}

void cg_pages_release_reserve(void) {
    long pages = atomic_exchange(&reserve, 0);
    if (pages > 0)
        cg_pages_unmap((void *)pages, RESERVE_BYTES);
}

void cg_pages_unmap(void *pages, size_t bytes) {
    unmappings++;
    call(SYS_munmap, (long)pages, (long)bytes, 0, 0, 0, 0);
}

void cg_pages_discard(void *pages, size_t bytes) {
    call(SYS_madvise, (long)pages, (long)bytes, MADV_DONTNEED, 0, 0, 0);
}

bool cg_pages_protect(void *pages, size_t bytes, int protection) {
    return call(SYS_mprotect, (long)pages, (long)bytes, protection, 0, 0, 0) == 0;
}

void cg_pages_prefer_huge(void *pages, size_t bytes, bool is_wanted) {

    call(SYS_madvise, (long)pages, (long)bytes, is_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE, 0, 0,
         0);
}

void cg_pages_replace(void *pages, size_t bytes) {
    call(SYS_mmap, (long)pages, (long)bytes, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

bool cg_pages_have_holes(uintptr_t start, size_t bytes) {
    return call(SYS_msync, (long)start, (long)bytes, MS_ASYNC, 0, 0, 0) == -ENOMEM;
}

bool cg_pages_fill_holes(uintptr_t start, size_t bytes, int protection) {
    if (!cg_pages_have_holes(start, bytes))
        return false;
    size_t half = cg_align_down(bytes / 2, cg_page_size());
    long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (call(SYS_mmap, (long)start, (long)bytes, protection, flags, -1, 0) == -EEXIST && half) {
        cg_pages_fill_holes(start, half, protection);
        cg_pages_fill_holes(start + half, bytes - half, protection);
    }
    return true;
}

bool cg_is_readable(uintptr_t address) {
    /* The kernel reads the signal set before it refuses the invalid operation. */
    long word = (long)cg_align_down(cg_untagged(address), KERNEL_SIGSET_BYTES);
    return word && call(SYS_rt_sigprocmask, -1, word, 0, KERNEL_SIGSET_BYTES, 0, 0) != -EFAULT;
}

bool cg_is_writable(uintptr_t address) {
    /* Has the kernel add zero to the word atomically, which no other thread can notice. */
    uint32_t unused = 0;
    return call(SYS_futex, (long)&unused, FUTEX_WAKE_OP_PRIVATE, 0, 0,
                (long)cg_align_down(cg_untagged(address), sizeof unused),
                FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x5a5)) != -EFAULT;
}

bool cg_is_mapped(uintptr_t address) {
    return !cg_pages_have_holes(cg_align_down(address, cg_page_size()), 1);
}

static uint64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t cg_now_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

uint64_t cg_wall_clock_ms(void) {
    return clock_ns(CLOCK_REALTIME) / 1000000;
}

void cg_sleep_us(unsigned microseconds) {
    struct timespec time = {microseconds / 1000000, microseconds % 1000000 * 1000L};
    call(SYS_nanosleep, (long)&time, 0, 0, 0, 0, 0);
}

uint64_t cg_random(void) {
    uint64_t value = 0;
    if (call(SYS_getrandom, (long)&value, sizeof value, GRND_NONBLOCK, 0, 0, 0) == sizeof value)
        return value;
    return cg_hash_bits(cg_now_ns() ^ (uintptr_t)&value, 63);
}

long cg_read_through_kernel(void *buffer, uintptr_t start, size_t bytes) {
    const struct iovec from = {(void *)start, bytes}, into = {buffer, bytes};
    return call(SYS_process_vm_readv, cg_thread_id(), (long)&into, 1, (long)&from, 1, 0);
}

int cg_thread_id(void) {
    return (int)call(SYS_gettid, 0, 0, 0, 0, 0, 0);
}

static bool becomes_writable(int descriptor) {
    struct pollfd wanted = {.fd = descriptor, .events = POLLOUT};
    struct timespec patience = {.tv_sec = WRITE_PATIENCE_MS / 1000};
    return call(SYS_ppoll, (long)&wanted, 1, (long)&patience, 0, KERNEL_SIGSET_BYTES, 0) != 0;
}

static long write_until_done(int descriptor, const char *bytes, size_t count) {
    while (count) {
        long written = call(SYS_write, descriptor, (long)bytes, (long)count, 0, 0, 0);
        if (written == -EINTR || (written == -EAGAIN && becomes_writable(descriptor)))
            continue;
        if (written <= 0)
            return written ? written : -EIO;
        bytes += written;
        count -= (size_t)written;
    }
    return 0;
}

bool cg_write_all(int descriptor, const void *bytes, size_t count) {
    uint64_t raised_by_write = 1ULL << (SIGPIPE - 1) | 1ULL << (SIGXFSZ - 1);
    uint64_t blocked = 0;
    call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&raised_by_write, (long)&blocked, KERNEL_SIGSET_BYTES,
         0, 0);
    long error = write_until_done(descriptor, bytes, count);
    if (error == -EPIPE || error == -EFBIG) {
        const struct timespec at_once = {0};
        call(SYS_rt_sigtimedwait, (long)&raised_by_write, 0, (long)&at_once, KERNEL_SIGSET_BYTES, 0,
             0);
    }
    cg_signals_restore(blocked);
    return error == 0;
}

uint64_t cg_signals_block_all(void) {
    uint64_t all = UINT64_MAX, blocked = 0;
    call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&blocked, KERNEL_SIGSET_BYTES, 0, 0);
    return blocked;
}

void cg_signals_restore(uint64_t blocked) {
    call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&blocked, 0, KERNEL_SIGSET_BYTES, 0, 0);
}

bool cg_has_open_file(const char *path) {
    enum {
        LOW_DESCRIPTORS = 256
    };
    struct stat wanted;
    struct stat open;
    if (call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&wanted, 0, 0, 0) != 0)
        return false;
    for (int descriptor = 0; descriptor < LOW_DESCRIPTORS; descriptor++)
        if (call(SYS_fstat, descriptor, (long)&open, 0, 0, 0, 0) == 0 &&
            open.st_dev == wanted.st_dev && open.st_ino == wanted.st_ino)
            return true;
    return false;
}

const char *cg_environment(const char *name) {
    if (!environ || getauxval(AT_SECURE))
        return NULL;
    for (char **entry = environ; *entry; entry++) {
        size_t at = 0;
        while (name[at] && (*entry)[at] == name[at])
            at++;
        if (!name[at] && (*entry)[at] == '=')
            return *entry + at + 1;
    }
    return NULL;
}

_Noreturn void cg_exit(int status) {
    for (;;)
        call(SYS_exit_group, status, 0, 0, 0, 0, 0);
}

_Noreturn void cg_die_of(int number) {
    const uint64_t default_action[4] = {0};
    const uint64_t only = 1ULL << (number - 1);
    call(SYS_rt_sigaction, number, (long)default_action, 0, KERNEL_SIGSET_BYTES, 0, 0);
    call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&only, 0, KERNEL_SIGSET_BYTES, 0, 0);
    call(SYS_tgkill, getpid(), cg_thread_id(), number, 0, 0, 0);
    cg_exit(128 + number);
}

_Noreturn void cg_abort(void) {
    cg_die_of(SIGABRT);
}
