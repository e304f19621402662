/* mmap and its kin, watched so that the leak check knows which mappings are the program's, and the
 * heap what becomes of its pages. */
#undef _FILE_OFFSET_BITS /* or the header renames mmap */

#include "events/events.h"
#include "heap/heap.h"
#include "model/owner.h"
#include "model/roots.h"
#include "os/exports.h"
#include "os/newer_linux.h"
#include "os/os.h"
#include <stdarg.h>
#include <sys/mman.h>

#define LARGEST_SCANNED_FILE (16 * CG_MIB)

static void add_root(const void *start, size_t bytes) {
    CG_KEEP_ERRNO;
    cg_roots_add((uintptr_t)start, cg_align_up(bytes, cg_page_size()));
}

static bool remove_root(const void *start, size_t bytes) {
    CG_KEEP_ERRNO;
    return cg_roots_remove((uintptr_t)start, cg_align_up(bytes, cg_page_size()));
}

CG_EXPORT void *mmap(void *wish, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED)
        cg_heap_expect(CG_PAGES_REPLACED, (uintptr_t)wish, bytes);
    void *start = CG_NEXT(mmap)(wish, bytes, protection, flags, file, offset);
    if (start == MAP_FAILED)
        return start;
    if (flags & MAP_FIXED)
        remove_root(start, bytes);
    bool may_hold_pointers =
        flags & MAP_ANONYMOUS || (protection & PROT_WRITE && bytes <= LARGEST_SCANNED_FILE);
    if (may_hold_pointers && !cg_caller_is_driver(&CG_CALLER()))
        add_root(start, bytes);
    return start;
}

CG_EXPORT void *mmap64(void *wish, size_t bytes, int protection, int flags, int file, off_t offset)
    __attribute__((alias("mmap")));

CG_EXPORT int munmap(void *start, size_t bytes) {
    bool was_root = remove_root(start, bytes);
    int result = CG_NEXT(munmap)(start, bytes);
    if (result && was_root)
        add_root(start, bytes);
    if (!result)
        cg_event_pages_unmapped(&(struct cg_call){.entry = "munmap", .caller = CG_CALLER()},
                                (uintptr_t)start, bytes);
    return result;
}

CG_EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (flags & MREMAP_FIXED)
        cg_heap_expect(CG_PAGES_REPLACED, (uintptr_t)wish, bytes);
    bool was_root = remove_root(old, old_bytes);
    void *start = CG_NEXT(mremap)(old, old_bytes, bytes, flags, wish);
    if (was_root && (start == MAP_FAILED || flags & MREMAP_DONTUNMAP))
        add_root(old, old_bytes);
    if (was_root && start != MAP_FAILED)
        add_root(start, bytes);
    return start;
}

CG_EXPORT int madvise(void *start, size_t bytes, int advice) {
    if (advice == MADV_DONTNEED || advice == MADV_FREE)
        cg_heap_expect(CG_PAGES_DISCARDED, (uintptr_t)start, bytes);
    else if (advice == MADV_DONTFORK)
        cg_heap_expect(CG_PAGES_NOT_INHERITED, (uintptr_t)start, bytes);
    else if (advice == MADV_WIPEONFORK)
        cg_heap_expect(CG_PAGES_WIPED_IN_CHILD, (uintptr_t)start, bytes);
    return CG_NEXT(madvise)(start, bytes, advice);
}

CG_EXPORT int mprotect(void *start, size_t bytes, int protection) {
    if (!(protection & PROT_WRITE))
        cg_heap_expect(CG_PAGES_PROTECTED, (uintptr_t)start, bytes);
    return CG_NEXT(mprotect)(start, bytes, protection);
}
