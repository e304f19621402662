/* glibc's functions that describe and tune its heap, extended to the guarded one. Where another
 * allocator owns malloc, the guarded heap is empty and adds nothing. */
#include "hooks/libc/allocator.h"

#include "heap/heap.h"
#include "os/exports.h"
#include "os/os.h"
#include <malloc.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* mallinfo */

static void add_size(const struct cg_heap_tally *tally, void *total) {
    *(size_t *)total += tally->bytes;
}

static size_t live_bytes(void) {
    size_t total = 0;
    cg_heap_tally(add_size, &total);
    return total;
}

CG_EXPORT struct mallinfo mallinfo(void) {
    struct mallinfo info = CG_NEXT(mallinfo)();
    size_t bytes = live_bytes();
    info.arena = (int)(info.arena + bytes); /* glibc's wraps round too */
    info.uordblks = (int)(info.uordblks + bytes);
    return info;
}

/* struct mallinfo2, which came with glibc 2.33. */
struct wide_info {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

static struct wide_info next_wide_info(void) {
    struct wide_info (*next)(void) =
        cg_definition_in(cg_next_module_with("mallinfo2"), "mallinfo2");
    if (next)
        return next();
    struct mallinfo info = CG_NEXT(mallinfo)();
    return (struct wide_info){(unsigned)info.arena,    (unsigned)info.ordblks,
                              (unsigned)info.smblks,   (unsigned)info.hblks,
                              (unsigned)info.hblkhd,   (unsigned)info.usmblks,
                              (unsigned)info.fsmblks,  (unsigned)info.uordblks,
                              (unsigned)info.fordblks, (unsigned)info.keepcost};
}

CG_EXPORT struct wide_info wide_mallinfo(void) __asm__("mallinfo2");
struct wide_info wide_mallinfo(void) {
    struct wide_info info = next_wide_info();
    size_t bytes = live_bytes();
    info.arena += bytes;
    info.uordblks += bytes;
    return info;
}

CG_EXPORT void malloc_stats(void) {
    if (cg_malloc_is_forwarded()) {
        CG_NEXT(malloc_stats)();
        return;
    }
    struct wide_info info = wide_mallinfo();
    fprintf(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
            info.arena + info.hblkhd, info.uordblks + info.hblkhd);
}

CG_EXPORT int malloc_info(int options, FILE *stream) {
    if (options || cg_malloc_is_forwarded())
        return CG_NEXT(malloc_info)(options, stream);
    fprintf(stream, "<malloc version=\"1\">\n<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
            wide_mallinfo().arena);
    return 0;
}

CG_EXPORT int malloc_trim(size_t pad) {
    cg_heap_trim();
    return CG_NEXT(malloc_trim)(pad) || cg_malloc_is_guarded();
}

/* With M_MMAP_MAX at 0 and no trimming, glibc never gives pages back. A registration cache without
 * hooks counts on that. */
static void tune(int setting, long value) {
    if (setting == M_MMAP_THRESHOLD && value > 0)
        cg_heap_pool_up_to((size_t)value);
    if (setting == M_MMAP_MAX && value == 0)
        cg_heap_pool_up_to(SIZE_MAX);
    if (setting == M_TRIM_THRESHOLD)
        cg_heap_keep_idle((size_t)value);
}

CG_EXPORT int mallopt(int setting, int value) {
    tune(setting, value);
    return CG_NEXT(mallopt)(setting, value);
}

__attribute__((constructor)) static void tune_by_environment(void) {
    static const struct {
        const char *variable;
        int setting;
    } rows[] = {{"MALLOC_MMAP_THRESHOLD_", M_MMAP_THRESHOLD},
                {"MALLOC_MMAP_MAX_", M_MMAP_MAX},
                {"MALLOC_TRIM_THRESHOLD_", M_TRIM_THRESHOLD}};
    for (size_t i = 0; i < CG_COUNT(rows); i++) {
        const char *value = cg_environment(rows[i].variable);
        if (value)
            tune(rows[i].setting, strtol(value, NULL, 0));
    }
}
