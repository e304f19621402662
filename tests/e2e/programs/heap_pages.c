/* Programs that advise, protect, measure and tune the pages of their heap. */
#include "scenario.h"
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LARGE = 1000000,
    MEDIUM = 40000,
    MIB = 1 << 20,
    BLOCKS = 600
};

static char *page_of(char *address) {
    return address - (uintptr_t)address % getpagesize();
}

static char *advised(size_t bytes, int advice) {
    char *block = malloc(bytes);
    OK(madvise(page_of(block), block + bytes - page_of(block), advice));
    return block;
}

static bool is_resident(char *address) {
    unsigned char state = 0;
    return mincore(page_of(address), 1, &state) == 0 && state;
}

/* Enough to empty the quarantine, and to use every freed block again. */
static void churn(size_t bytes) {
    static char *blocks[BLOCKS];
    int count = bytes == LARGE ? BLOCKS / 10 : BLOCKS;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++)
            blocks[i] = memset(malloc(bytes), 1, bytes);
        for (int i = 0; i < count; i++)
            free(blocks[i]);
    }
}

static void await_child(void) {
    int status = 0;
    REQUIRE(wait(&status) > 0);
    REQUIRE(status == 0);
}

static void fork_after(size_t bytes, int advice) {
    char *kept = advised(bytes, advice), *freed_by_child = advised(bytes, advice);
    char *neighbour = malloc(bytes);
    free(advised(bytes, advice));
    if (!fork()) {
        free(neighbour);
        free(freed_by_child);
        churn(bytes);
        volatile char *overrun = malloc(bytes);
        overrun[pick(bytes, 0)] = 1;
        exit(0);
    }
    await_child();
    free(kept);
    free(freed_by_child);
    free(neighbour);
}

SCENARIO(large_not_inherited) {
    fork_after(LARGE, MADV_DONTFORK);
}

SCENARIO(medium_not_inherited) {
    fork_after(MEDIUM, MADV_DONTFORK);
}

SCENARIO(large_wiped) {
    fork_after(LARGE, MADV_WIPEONFORK);
}

SCENARIO(medium_wiped) {
    fork_after(MEDIUM, MADV_WIPEONFORK);
}

SCENARIO(watched_buffer_not_inherited) {
    char *block = advised(MEDIUM, MADV_DONTFORK);
    int (*watch)(const char *, const void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "cuguard_watch");
    OK(watch("first half", block, MEDIUM / 2, 64));
    if (!fork())
        exit(0);
    await_child();
    free(block);
}

SCENARIO(advised_by_system_call) {
    char *block = malloc(LARGE);
    OK(syscall(SYS_madvise, page_of(block), LARGE, MADV_DONTFORK));
    free(block);
    if (!fork()) {
        churn(LARGE);
        exit(0);
    }
    await_child();
}

SCENARIO(advice_ends_with_the_block) {
    char *blocks[16];
    for (int i = 0; i < 16; i++)
        blocks[i] = advised(LARGE, MADV_DONTFORK);
    for (int i = 0; i < 16; i++)
        free(blocks[i]);
    char *inherited = memset(malloc(LARGE), 1, LARGE);
    if (!fork())
        _exit(inherited[LARGE / 2] != 1);
    await_child();
    free(inherited);
}

SCENARIO(discarded) {
    OK(cudaFree(NULL)); /* a process without CUDA has no summary */
    free(advised(LARGE, MADV_DONTNEED));
}

SCENARIO(protected_at_exit) {
    static char *block;
    OK(cudaFree(NULL));
    block = malloc(LARGE);
    OK(mprotect(page_of(block), block + LARGE - page_of(block), PROT_NONE));
}

SCENARIO(statistics) {
    size_t before = mallinfo2().uordblks;
    char *block = malloc(MEDIUM);
    REQUIRE(mallinfo2().uordblks == before + MEDIUM);
    free(block);
    REQUIRE(mallinfo2().uordblks == before);
}

SCENARIO(trimmed) {
    char *block = memset(malloc(LARGE), 1, LARGE), *volatile middle = block + LARGE / 2;
    free(block);
    REQUIRE(malloc_trim(0) && !is_resident(middle));
}

SCENARIO(pages_kept) {
    if (!getenv("MALLOC_TRIM_THRESHOLD_"))
        REQUIRE(mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, -1));
    char *block = malloc((size_t)64 * MIB), *volatile middle = block + (size_t)32 * MIB;
    *middle = 1;
    free(realloc(block, MIB));
    churn(LARGE);
    REQUIRE(is_resident(middle));
}
