/* AddressSanitizer, where the program was built with it. Without it every call here does nothing.
 */
#pragma once

#include "memory/block.h"

bool cg_asan_is_present(void);

/* ASan reads its options before any library can speak, and by default reserves the addresses that
 * the CUDA driver needs. If so, or if its shared runtime is not first in the search order, the
 * program is run again with that put right, before any of its code has run. The library's
 * constructor calls this, to tidy up after that or to say that it could not be done. */
void cg_asan_finish_restart(void);

/* Whether ASan knows of nothing wrong with a host range. */
bool cg_asan_allows(uintptr_t start, size_t bytes);
/* The heap block, local or global that holds the address or lies nearest to it. */
bool cg_asan_find(uintptr_t address, struct cg_block *block);
/* The size of the live heap block that starts here, or 0. */
size_t cg_asan_block_size(uintptr_t start);

/* Poison outlives munmap, so it must be lifted before the driver gets the memory back. */
void cg_asan_poison(uintptr_t start, size_t bytes);
void cg_asan_unpoison(uintptr_t start, size_t bytes);

/* While paused, LeakSanitizer ignores what this thread allocates. Pauses nest. */
void cg_asan_pause_leak_tracking(void);
void cg_asan_resume_leak_tracking(void);
/* LeakSanitizer is to ignore the block. */
void cg_asan_excuse(uintptr_t block);

struct cg_asan_error {
    const char *description; /* such as heap-buffer-overflow */
    uintptr_t address;
    size_t bytes;
    bool is_access, is_write;
    cg_site site;
};

struct cg_asan_observer {
    void (*reported)(const struct cg_asan_error *error); /* after ASan has printed its report */
    bool (*freeing)(uintptr_t address, const struct cg_caller *caller); /* it goes on anyway */
    void (*dying)(void);
};

void cg_asan_observe(const struct cg_asan_observer *observer);
