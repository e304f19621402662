/* Each row uses `n` bytes at `p` in one call of libc. A scenario runs every row on one kind of
 * buffer. With FORTIFIED, the rows call the _chk forms. */
#undef _FORTIFY_SOURCE
#ifdef FORTIFIED
#define _FORTIFY_SOURCE 3
#endif

#include "common.h"

#include <cuguard.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#pragma GCC diagnostic ignored "-Wunused-result"
#pragma weak cuguard_watch /* for preloading */

enum {
    SIZE = 96,
    EXCESS = 4,
    AMPLE = 256
};

static char other[AMPLE], text[AMPLE];
static wchar_t wide_other[AMPLE], wide_text[AMPLE];
static int zeros, sink, sockets[2];
static FILE *zero_file, *sink_file, *text_file;
static volatile size_t result;

/* The size is told to _FORTIFY_SOURCE, which could not follow it through the table. */
static size_t told_room;
static __attribute__((noinline, alloc_size(2))) void *sized(void *p, size_t room) {
    __asm__ volatile("" : "+r"(p) : "r"(room));
    return p;
}
#define P ((char *)sized(p, told_room))
#define W ((wchar_t *)sized(p, told_room))
#define WIDE_COUNT (n / sizeof(wchar_t))
#define PART (&(struct iovec){p, n})
#define MESSAGE (&(struct msghdr){.msg_iov = PART, .msg_iovlen = 1})

#define WITH_LIST(name, call)                                                                      \
    static inline int name(char *p, size_t n, const char *format, ...) {                           \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        int length = call;                                                                         \
        va_end(values);                                                                            \
        return length + 0 * (int)n;                                                                \
    }
WITH_LIST(by_vsprintf, vsprintf(P, format, values))
WITH_LIST(by_vsnprintf, vsnprintf(P, n, format, values))

static struct row {
    const char *use;
    void (*call)(char *p, size_t n);
} rows[AMPLE], *rows_end = rows;

#define ROW(name, use, call)                                                                       \
    static void name##_##use(char *p, size_t n) {                                                  \
        result = (size_t)(call) + 0 * n;                                                           \
    }                                                                                              \
    __attribute__((constructor)) static void add_##name##_##use(void) {                            \
        *rows_end++ = (struct row){#use, name##_##use};                                            \
    }

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.*) */
/* clang-format off */
ROW(memcpy, write, memcpy(P, other, n))
ROW(memcpy, read, memcpy(other, p, n))
ROW(memmove, write, memmove(P, other, n))
ROW(mempcpy, write, mempcpy(P, other, n))
ROW(memset, write, memset(P, 1, n))
ROW(bcopy, write, (bcopy(other, P, n), 0))
ROW(bzero, write, (bzero(P, n), 0))
ROW(explicit_bzero, write, (explicit_bzero(P, n), 0))
ROW(memcmp, read, memcmp(p, text, n))
ROW(bcmp, read, bcmp(text, p, n))
ROW(memchr, read, memchr(p, '?', n))
ROW(wmemcpy, write, wmemcpy(W, wide_other, WIDE_COUNT))
ROW(wmemmove, write, wmemmove(W, wide_other, WIDE_COUNT))
ROW(wmempcpy, write, wmempcpy(W, wide_other, WIDE_COUNT))
ROW(wmemset, write, wmemset(W, 1, WIDE_COUNT))
ROW(wmemcmp, read, wmemcmp(W, (wchar_t *)text, WIDE_COUNT))
ROW(strcpy, write, strcpy(P, text))
ROW(strcpy, string, strcpy(other, p))
ROW(stpcpy, write, stpcpy(P, text))
ROW(strncpy, write, strncpy(P, "short", n))
ROW(stpncpy, write, stpncpy(P, "short", n))
ROW(strcat, append, strcat(P, text))
ROW(strncat, append, strncat(P, text, n - 1))
ROW(wcscpy, write, wcscpy(W, wide_text))
ROW(wcsncpy, write, wcsncpy(W, L"short", WIDE_COUNT))
ROW(wcscat, append, wcscat(W, wide_text))
ROW(wcsncat, append, wcsncat(W, wide_text, WIDE_COUNT - 1))
ROW(strlen, string, strlen(p))
ROW(strnlen, read, strnlen(p, n))
ROW(wcslen, string, wcslen(W))
ROW(wcsnlen, read, wcsnlen(W, WIDE_COUNT))
ROW(strdup, string, (free(strdup(p)), 0))
ROW(strndup, read, (free(strndup(p, n)), 0))
ROW(puts, string, puts(p))
ROW(fputs, string, fputs(p, sink_file))
ROW(fputs_unlocked, string, fputs_unlocked(p, sink_file))
ROW(sprintf, write, sprintf(P, "%s", text))
ROW(snprintf, write, snprintf(P, n, "%s", text))
ROW(vsprintf, write, by_vsprintf(p, n, "%s", text))
ROW(vsnprintf, write, by_vsnprintf(p, n, "%s", text))
ROW(read, write, read(zeros, P, n))
ROW(pread, write, pread(zeros, P, n, 0))
ROW(pread64, write, pread64(zeros, P, n, 0))
ROW(readv, write, readv(zeros, PART, 1))
ROW(preadv, write, preadv(zeros, PART, 1, 0))
ROW(preadv64, write, preadv64(zeros, PART, 1, 0))
ROW(recv, write, recv(sockets[0], P, n, MSG_PEEK))
ROW(recvfrom, write, recvfrom(sockets[0], P, n, MSG_PEEK, NULL, NULL))
ROW(recvmsg, write, recvmsg(sockets[0], MESSAGE, MSG_PEEK))
ROW(fread, write, fread(P, 1, n, zero_file))
ROW(fread_unlocked, write, fread_unlocked(P, 1, n, zero_file))
ROW(fgets, write, fgets(p, n, text_file))
ROW(fgets_unlocked, write, fgets_unlocked(p, n, text_file))
ROW(write, read, write(sink, p, n))
ROW(pwrite, read, pwrite(sink, p, n, 0))
ROW(pwrite64, read, pwrite64(sink, p, n, 0))
ROW(writev, read, writev(sink, PART, 1))
ROW(pwritev, read, pwritev(sink, PART, 1, 0))
ROW(pwritev64, read, pwritev64(sink, PART, 1, 0))
ROW(send, read, send(sockets[1], p, n, 0))
ROW(sendto, read, sendto(sockets[1], p, n, 0, NULL, 0))
ROW(sendmsg, read, sendmsg(sockets[1], MESSAGE, 0))
ROW(fwrite, read, fwrite(p, 1, n, sink_file))
ROW(fwrite_unlocked, read, fwrite_unlocked(p, 1, n, sink_file))
/* clang-format on */
/* NOLINTEND(clang-analyzer-security.insecureAPI.*) */

static void fill(volatile char *p, size_t n, char value) {
    for (size_t i = 0; i < n; i++)
        p[i] = value;
}

void before_scenario(void) {
    static char line[AMPLE];
    device_scratch();
    fill(line, sizeof line, 'a');
    zero_file = fdopen(zeros = open("/dev/zero", O_RDONLY), "r");
    sink_file = fdopen(sink = open("/dev/null", O_WRONLY), "w");
    text_file = fmemopen(line, sizeof line, "r");
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    REQUIRE(write(sockets[1], line, sizeof line) == sizeof line);
}

/* Gives the buffer the contents that the row needs. */
static void prepare(const struct row *row, char *buffer) {
    fill(buffer, SIZE, 'a');
    if (strcmp(row->use, "append") == 0)
        fill(buffer, sizeof(wchar_t), 0);
    if (strcmp(row->use, "string") == 0 && fixed)
        fill(buffer + SIZE - sizeof(wchar_t), sizeof(wchar_t), 0);
}

static void call(const struct row *row, char *p, size_t n) {
    fill(text, AMPLE, 'a');
    text[n - 1] = 0;
    wmemset(wide_text, 'a', AMPLE)[WIDE_COUNT - 1] = 0;
    rewind(text_file);
    told_room = SIZE;
    row->call(p, n);
}

#define EACH_ROW for (const struct row *row = rows; row < rows_end; row++)

static void run_past(char *buffer) {
    EACH_ROW {
        prepare(row, buffer);
        call(row, buffer, pick(SIZE + EXCESS, SIZE));
    }
}

static void run_before(char *buffer) {
    EACH_ROW {
        prepare(row, buffer);
        call(row, buffer - pick(EXCESS, 0), SIZE);
    }
}

static void run_freed(char *buffer, void (*release)(void *)) {
    if (!fixed)
        release(buffer);
    EACH_ROW {
        if (fixed)
            prepare(row, buffer);
        call(row, buffer, SIZE);
    }
    if (fixed)
        release(buffer);
}

static char *pinned(void) {
    void *block;
    OK(cudaMallocHost(&block, SIZE));
    return block;
}

static void free_pinned(void *block) {
    OK(cudaFreeHost(block));
}

SCENARIO(past_heap) {
    char *block = malloc(SIZE); // @allocated
    run_past(block);
    free(block);
}

SCENARIO(before_heap) {
    char *block = malloc(SIZE); // @allocated
    run_before(block);
    free(block);
}

SCENARIO(freed_heap) {
    run_freed(malloc(SIZE), free); // @allocated
}

SCENARIO(past_pinned) {
    char *block = pinned();
    run_past(block);
    free_pinned(block);
}

SCENARIO(freed_pinned) {
    run_freed(pinned(), free_pinned);
}

SCENARIO(past_managed) {
    void *block;
    OK(cudaMallocManaged(&block, SIZE, cudaMemAttachGlobal)); // @allocated
    run_past(block);
    OK(cudaFree(block));
}

SCENARIO(past_declared) {
    char *slab = calloc(1, AMPLE);
    OK(cuguard_watch("part", slab, SIZE, 0));
    run_past(slab);
    memset(slab, 0, AMPLE);
    free(slab);
}

SCENARIO(past_local) {
    char local[SIZE];
    memcpy(local, other, pick(SIZE + EXCESS, SIZE)); // @here
}

SCENARIO(before_local) {
    char local[SIZE];
    memset(local - pick(EXCESS, 0), 0, SIZE); // @here
}

SCENARIO(read_past_local) {
    char local[SIZE] = "";
    write(sink, local, pick(SIZE + EXCESS, SIZE)); // @here
}

static __attribute__((noinline)) void clear(char *p, size_t n) {
    memset(p, 0, n);
}

SCENARIO(past_local_by_busy_wrapper) {
    char local[SIZE];
    for (int i = 0; i < 10000; i++)
        clear(other + i % SIZE, 8);
    clear(local, pick(SIZE + EXCESS, SIZE));
}

SCENARIO(past_global) {
    static char global[SIZE];
    for (size_t at = 0; at < pick(SIZE, SIZE - EXCESS); at++)
        fread(global + at, 1, 1 + EXCESS, zero_file); // @here
}

SCENARIO(before_global) {
    static char global[SIZE];
    memcpy(other, global - pick(EXCESS, 0), SIZE); // @here
}

SCENARIO(late_comparison) {
    char *block = calloc(1, SIZE), *longer = calloc(1, AMPLE);
    for (int i = 0; i < 2000; i++)
        result = memcmp(block, longer, i < 1000 ? SIZE : pick(SIZE + EXCESS, SIZE)); // @here
    free(block);
    free(longer);
}

SCENARIO(read_stopped_by_page) {
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
    OK(cuguard_watch("last", pages + PAGE - SIZE, SIZE, 0));
    FILE *file = tmpfile();
    OK(ftruncate(fileno(file), pick(SIZE + EXCESS, SIZE)));
    read(fileno(file), pages + PAGE - SIZE, AMPLE); // @here
}

/* As a site's first blocks do. */
static char *ends_at_fence(char *block) {
    REQUIRE(fixed || (uintptr_t)(block + SIZE) % PAGE == 0);
    return block;
}

static FILE *file_of(size_t bytes) {
    FILE *file = tmpfile();
    OK(ftruncate(fileno(file), bytes));
    return file;
}

SCENARIO(read_file_at_fence) {
    char *block = ends_at_fence(malloc(SIZE));
    read(fileno(file_of(pick(SIZE + EXCESS, SIZE))), block, pick(AMPLE, AMPLE)); // @here
    free(block);
}

SCENARIO(read_device_at_fence) {
    char *block = ends_at_fence(malloc(SIZE));
    read(zeros, block, pick(SIZE + EXCESS, SIZE)); // @here
    free(block);
}

SCENARIO(read_socket_at_fence) {
    char *block = ends_at_fence(malloc(SIZE));
    read(sockets[0], block, pick(SIZE + EXCESS, SIZE)); // @here
    free(block);
}

SCENARIO(buffered_fread_at_fence) {
    char *block = ends_at_fence(malloc(SIZE));
    fread(block, 1, pick(AMPLE, AMPLE), file_of(pick(SIZE + EXCESS, SIZE))); // @here
    free(block);
}

SCENARIO(direct_fread_at_fence) {
    char *block = ends_at_fence(malloc(SIZE));
    FILE *file = file_of(pick(SIZE + EXCESS, SIZE));
    setbuf(file, NULL);
    fread(block, 1, pick(AMPLE, AMPLE), file); // @here
    free(block);
}

SCENARIO(generous_limits) {
    char *block = malloc(8);
    size_t limit = pick(AMPLE, AMPLE);
    int ends[2];
    OK(pipe(ends));
    REQUIRE(write(ends[1], "1234567\n", 8) == 8 && close(ends[1]) == 0);
    errno = EDOM;
    REQUIRE(read(ends[0], block, limit) == 8 && read(ends[0], block + 8, limit) == 0);
    REQUIRE(memchr(block, '7', limit) == block + 6 && memcmp(block, "12X456789", 9) < 0);
    REQUIRE(snprintf(block, limit, "%d", 1234567) == 7 && strnlen(block, limit) == 7);
    REQUIRE(strncpy(other, block, limit) && strncat(other, block, limit) && errno == EDOM);
    REQUIRE(recv(sockets[0], block, 8, MSG_PEEK | MSG_TRUNC) > 0);
    REQUIRE(writev(sink, (struct iovec *)pick(8, 8), 1) < 0 && errno == EFAULT);
    free(block);
    memcpy(block, block + 99, pick(0, 0));
    write(sink, device_scratch(), SCRATCH_BYTES + 1);
}

static __attribute__((noinline)) void save_and_restore(char *top) {
    static char saved[PAGE];
    char bottom;
    memcpy(saved, &bottom, top - &bottom);
    memcpy(&bottom, saved, top - &bottom);
}

SCENARIO(tools_copy_wholesale) {
    extern char __data_start[], _edata[], __bss_start[], _end[];
    static char page[PAGE];
    char top[AMPLE], *block = malloc(SIZE), *copy = malloc(_end - __data_start);
    memcpy(page, (void *)((uintptr_t)block & -PAGE), PAGE);
    memcpy(copy, __data_start, _edata - __data_start);
    memcpy(copy, __bss_start, _end - __bss_start);
    save_and_restore(top + SIZE);
    free(block);
    free(copy);
}

static void *read_for_ever(void *block) {
    read(sockets[1], block, AMPLE);
    return NULL;
}

SCENARIO(cancelled_in_read) {
    pthread_t thread;
    void *block = malloc(SIZE), *status;
    OK(pthread_create(&thread, NULL, read_for_ever, block));
    OK(pthread_cancel(thread));
    REQUIRE(pthread_join(thread, &status) == 0 && status == PTHREAD_CANCELED);
    free(block);
}
