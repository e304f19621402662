/* The operating system, by direct system calls: a sanitizer or the program may have interposed
 * libc's wrappers. All of it is signal-safe, and leaves errno as it was. */
#pragma once

#include "base/compiler.h"
#include <errno.h>

/* Puts errno back as it is now, when the enclosing block ends. */
#define CG_KEEP_ERRNO                                                                              \
    __attribute__((cleanup(cg_restore_errno), unused)) const int kept_errno = errno
static inline void cg_restore_errno(const int *kept) {
    errno = *kept;
}

size_t cg_page_size(void);

/* Zeroed, readable and writable pages; NULL on failure. */
void *cg_pages_map(size_t bytes);
/* The same, private and anonymous, with mmap's PROT_ flags and further MAP_ ones. */
void *cg_pages_map_as(size_t bytes, int protection, int flags);
/* Maps pages for `*place` unless it has some, whichever thread comes first, and returns them. */
void *cg_pages_map_once(void *_Atomic *place, size_t bytes);
/* Whether cg_pages_map has ever failed, so that some record is missing. */
bool cg_pages_ran_out(void);
/* Sets addresses and mappings aside, to be given back when a report needs them. */
void cg_pages_hold_reserve(void);
void cg_pages_release_reserve(void);
/* These two are for cuguard's own records. Pages of the program's go back by heap/region.h. */
void cg_pages_unmap(void *pages, size_t bytes);
/* Gives the memory back but keeps the addresses, which then read as zero. */
void cg_pages_discard(void *pages, size_t bytes);
/* Maps zeroed, readable and writable pages over the range. */
void cg_pages_replace(void *pages, size_t bytes);
/* Asks for huge pages, or for no more of them. In a virtual machine, misses of the TLB cost a
 * framework more than all of the heap's own work. */
void cg_pages_prefer_huge(void *pages, size_t bytes, bool is_wanted);
/* Takes mprotect's PROT_ flags. */
bool cg_pages_protect(void *pages, size_t bytes, int protection);

bool cg_pages_have_holes(uintptr_t start, size_t bytes);
/* Maps zeroed pages wherever the range has none; false if it had no hole. */
bool cg_pages_fill_holes(uintptr_t start, size_t bytes, int protection);

/* Each costs one system call, and cannot fault. */
bool cg_is_readable(uintptr_t address);
bool cg_is_writable(uintptr_t address);
bool cg_is_mapped(uintptr_t address);
/* Returns the bytes read, or minus the error: EFAULT, or another if a sandbox refuses the call. */
long cg_read_through_kernel(void *buffer, uintptr_t start, size_t bytes);

uint64_t cg_now_ns(void);        /* monotonic */
uint64_t cg_wall_clock_ms(void); /* since 1970 */
void cg_sleep_us(unsigned microseconds);
uint64_t cg_random(void);
int cg_thread_id(void);

/* Retries after signals and short writes. A closed pipe raises no SIGPIPE. */
bool cg_write_all(int descriptor, const void *bytes, size_t count);

/* Blocks every signal, glibc's own too, and returns the mask for cg_signals_restore. */
uint64_t cg_signals_block_all(void);
void cg_signals_restore(uint64_t blocked);

/* Whether one of the low descriptors is open on that path. */
bool cg_has_open_file(const char *path);

/* Reads the environment without calling getenv. NULL if unset, and always in a set-uid program. */
const char *cg_environment(const char *name);

/* Ends the process at once, running no handler. */
_Noreturn void cg_exit(int status);
/* The same, by SIGABRT. */
_Noreturn void cg_abort(void);
/* The same, by the default action of that signal. */
_Noreturn void cg_die_of(int number);
