/* glibc's functions that describe and tune its heap, extended to the guarded one. Where another
 * allocator owns malloc, the guarded heap is empty and adds nothing. */
#include "hooks/libc/allocator.h"

#include "heap/heap.h"
#include "os/exports.h"
#include <malloc.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* mallinfo */

static void add_size(const struct cg_block *block, void *total) {
    *(size_t *)total += block->size;
}

static size_t live_bytes(void) {
    size_t total = 0;
    cg_heap_each(add_size, &total);
    return total;
}

#define DEFINE_MALLINFO(name)                                                                      \
    CG_EXPORT struct name name(void) {                                                             \
        struct name info = CG_NEXT(name)();                                                        \
        size_t bytes = live_bytes();                                                               \
        info.arena += bytes;                                                                       \
        info.uordblks += bytes;                                                                    \
        return info;                                                                               \
    }
DEFINE_MALLINFO(mallinfo) // NOLINT(bugprone-narrowing-conversions): glibc's wraps round too
DEFINE_MALLINFO(mallinfo2)

CG_EXPORT void malloc_stats(void) {
    if (cg_malloc_is_forwarded()) {
        CG_NEXT(malloc_stats)();
        return;
    }
    struct mallinfo2 info = mallinfo2();
    fprintf(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
            info.arena + info.hblkhd, info.uordblks + info.hblkhd);
}

CG_EXPORT int malloc_info(int options, FILE *stream) {
    if (options || cg_malloc_is_forwarded())
        return CG_NEXT(malloc_info)(options, stream);
    fprintf(stream, "<malloc version=\"1\">\n<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
            mallinfo2().arena);
    return 0;
}

CG_EXPORT int malloc_trim(size_t pad) {
    cg_heap_trim();
    return CG_NEXT(malloc_trim)(pad) || cg_malloc_is_guarded();
}

/* With both settings glibc never gives pages back. A registration cache without hooks counts on
 * that. The other settings only tune. */
CG_EXPORT int mallopt(int setting, int value) {
    static _Atomic bool never_maps, never_trims;
    if (setting == M_MMAP_MAX)
        never_maps = value == 0;
    if (setting == M_TRIM_THRESHOLD)
        never_trims = value < 0;
    if (never_maps && never_trims)
        cg_heap_keep_pages();
    return CG_NEXT(mallopt)(setting, value);
}
