/* Programs that advise, protect, measure and tune the pages of their heap. */
#include "scenario.h"
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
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

static void free_under_a_file(bool is_moved_there) {
    static char written[MIB], found[MIB];
    int file = fileno(tmpfile()), access = PROT_READ | PROT_WRITE;
    REQUIRE(write(file, memset(written, 'a', MIB), MIB) == MIB);
    for (int i = 0; i < 40; i++) { /* the later ones are pooled */
        char *block = aligned_alloc(getpagesize(), MIB);
        char *view = is_moved_there ? mremap(mmap(NULL, MIB, access, MAP_SHARED, file, 0), MIB, MIB,
                                             MREMAP_MAYMOVE | MREMAP_FIXED, block)
                                    : mmap(block, MIB, access, MAP_SHARED | MAP_FIXED, file, 0);
        REQUIRE(view == block);
        free(block);
    }
    churn(LARGE);
    REQUIRE(pread(file, found, MIB, 0) == MIB && memcmp(found, written, MIB) == 0);
}

SCENARIO(file_mapped_over_a_block) {
    free_under_a_file(false);
}

SCENARIO(file_moved_over_a_block) {
    free_under_a_file(true);
}

static void keep_pages(void) {
    REQUIRE(mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, -1));
}

/* The blocks that push it out of the quarantine are not written, so they bring no page back. */
static void require_kept(char *block) {
    char *volatile middle = block + LARGE / 2;
    *middle = 1;
    free(block);
    for (int i = 0; i < 3; i++)
        free(malloc((size_t)6 * MIB));
    REQUIRE(is_resident(middle));
}

SCENARIO(aligned_pages_kept) {
    keep_pages();
    require_kept(aligned_alloc((size_t)2 * MIB, (size_t)2 * MIB));
}

SCENARIO(advised_pages_kept) {
    keep_pages();
    require_kept(advised(LARGE, MADV_DONTFORK));
}

SCENARIO(kept_pages_serve_a_child) {
    keep_pages();
    for (int i = 0; i < 4; i++)
        require_kept(advised(LARGE, i % 2 ? MADV_WIPEONFORK : MADV_DONTFORK));
    for (int i = 0; i < 30; i++)
        REQUIRE(malloc(LARGE));
    fork_after(LARGE, MADV_DONTFORK);
}

SCENARIO(pages_kept) {
    if (!getenv("MALLOC_TRIM_THRESHOLD_"))
        keep_pages();
    char *block = malloc((size_t)64 * MIB), *volatile middle = block + (size_t)32 * MIB;
    *middle = 1;
    free(realloc(block, MIB));
    churn(LARGE);
    REQUIRE(is_resident(middle));
}
