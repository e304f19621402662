#include "sim/driver/dma.h"
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef uint32_t lanes __attribute__((vector_size(16), aligned(1), may_alias));

enum {
    PIECE = 4096
};

static size_t piece_of(size_t size) {
    return size < PIECE ? size : PIECE;
}

/* Sanitizers watch memcpy and memset but cannot see DMA, so these loops must not become calls:
 * hence the volatile stores. */
static void move_directly(char *to, const char *from, size_t size) {
    size_t at = 0;
    for (; size - at >= sizeof(lanes); at += sizeof(lanes))
        *(volatile lanes *)(to + at) = *(const lanes *)(from + at);
    for (; at < size; at++)
        ((volatile char *)to)[at] = from[at];
}

static void fill_directly(char *to, uint32_t word, size_t size) {
    const lanes pattern = {word, word, word, word};
    size_t at = 0;
    for (; size - at >= sizeof pattern; at += sizeof pattern)
        *(volatile lanes *)(to + at) = pattern;
    move_directly(to + at, (const char *)&pattern, size - at);
}

/* The kernel ignores protection here, as it does for a debugger. Sanitizers watch libc's wrappers.
 * A descriptor that was kept might be closed by the program. */
static bool force(long call, const char *hosts, const void *own, size_t size) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_whole = syscall(call, file, own, size, hosts) == (long)size;
    syscall(SYS_close, file);
    return is_whole;
}

static void write_to(struct cg_sim_bytes to, const char *from, size_t size) {
    if (!to.is_hosts || !force(SYS_pwrite64, to.at, from, size))
        move_directly(to.at, from, size);
}

static void read_from(char *to, struct cg_sim_bytes from, size_t size) {
    if (!force(SYS_pread64, from.at, to, size))
        move_directly(to, from.at, size);
}

__attribute__((noinline)) static void move_within_host(struct cg_sim_bytes to,
                                                       struct cg_sim_bytes from, size_t size) {
    char passing[PIECE] = {0};
    for (; size; to.at += PIECE, from.at += PIECE, size -= piece_of(size)) {
        read_from(passing, from, piece_of(size));
        write_to(to, passing, piece_of(size));
    }
}

void cg_sim_dma_move(struct cg_sim_bytes to, struct cg_sim_bytes from, size_t size) {
    if (!from.is_hosts)
        write_to(to, from.at, size);
    else if (!to.is_hosts)
        read_from(to.at, from, size);
    else
        move_within_host(to, from, size);
}

void cg_sim_dma_fill(struct cg_sim_bytes to, uint32_t word, size_t size) {
    static char pattern[64 * PIECE]; /* the driver's lock guards it */
    if (!to.is_hosts) {
        fill_directly(to.at, word, size);
        return;
    }
    size_t piece = size < sizeof pattern ? size : sizeof pattern;
    fill_directly(pattern, word, piece);
    for (; size > piece; to.at += piece, size -= piece)
        write_to(to, pattern, piece);
    write_to(to, pattern, size);
}

/* Both take the low half of a value to come first. */
void cg_sim_dma_store(struct cg_sim_bytes to, uint64_t value, size_t size) {
    if (to.is_hosts && force(SYS_pwrite64, to.at, &value, size))
        return;
    if (size == sizeof value)
        __atomic_store_n((uint64_t *)to.at, value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint32_t *)to.at, (uint32_t)value, __ATOMIC_RELEASE);
}

uint64_t cg_sim_dma_load(struct cg_sim_bytes from, size_t size) {
    uint64_t value = 0;
    if (from.is_hosts && force(SYS_pread64, from.at, &value, size))
        return value;
    return size == sizeof value ? __atomic_load_n((uint64_t *)from.at, __ATOMIC_ACQUIRE)
                                : __atomic_load_n((uint32_t *)from.at, __ATOMIC_ACQUIRE);
}
