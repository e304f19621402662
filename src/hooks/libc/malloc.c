/* Where another allocator owns malloc, calls are forwarded as tail calls, so that it sees the
 * program as its caller. */
#include "hooks/libc/allocator.h"

#include "base/text.h"
#include "events/events.h"
#include "heap/alloc.h"
#include "heap/heap.h"
#include "heap/quick.h"
#include "os/exports.h"
#include "os/os.h"
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

_Atomic int cg_malloc_mode;

/* A replaced malloc that calls ours is only a wrapper. Any other comes with a free that must never
 * meet our blocks, not even those of a function that it left to us, such as memalign. */
static CG_COLD void decide(bool is_in_malloc) {
    cg_heap_start();
    const struct link_map *next_allocator = cg_next_module_with("malloc");
    bool is_wrapped = is_in_malloc && cg_earlier_module_with("malloc");
    bool is_replaced = cg_earlier_module_with("malloc") || cg_earlier_module_with("free");
    bool is_guarded = next_allocator == cg_libc() && (!is_replaced || is_wrapped);
    if (is_guarded)
        cg_malloc_redirect_glibc();
    cg_new_choose_routes(next_allocator, is_guarded && !is_replaced);
    int undecided = CG_MALLOC_UNDECIDED;
    atomic_compare_exchange_strong(&cg_malloc_mode, &undecided,
                                   is_guarded ? CG_MALLOC_GUARDED : CG_MALLOC_FORWARDED);
}

bool cg_malloc_decide(void) {
    if (cg_malloc_mode == CG_MALLOC_UNDECIDED)
        decide(false);
    return cg_malloc_mode == CG_MALLOC_FORWARDED;
}

const char *cg_malloc_other_owner(void) {
    if (!cg_malloc_decide())
        return NULL;
    const struct link_map *owner = cg_earlier_module_with("malloc");
    owner = owner ? owner : cg_earlier_module_with("free");
    owner = owner ? owner : cg_next_module_with("malloc");
    return cg_base_name(*owner->l_name ? owner->l_name : program_invocation_name);
}

CG_COLD void *cg_malloc_fail(size_t size, const struct cg_caller *caller) {
    cg_event_malloc_failed(size, cg_site_of(caller, CG_SITE_MAX_FRAMES));
    errno = ENOMEM;
    return NULL;
}

CG_INLINE void *or_fail(void *block, size_t size, const struct cg_caller *caller) {
    return CG_LIKELY(block) ? block : cg_malloc_fail(size, caller);
}

static bool is_vetted(void *pointer, const struct cg_caller *caller) {
    CG_KEEP_ERRNO;
    return cg_event_will_free_foreign((uintptr_t)pointer, caller);
}

CG_NOINLINE void cg_malloc_free_foreign(void *pointer, const struct cg_caller *caller) {
    if (is_vetted(pointer, caller))
        CG_NEXT(free)(pointer);
}

static CG_NOINLINE bool is_vetted_from(void *pointer, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return !pointer || is_vetted(pointer, &(struct cg_caller){pc, sp, fp, CG_BY_MALLOC});
}
#define IS_VETTED(pointer) is_vetted_from(pointer, CG_CALLER_APART)

/* The general paths are functions of their own, so that the quick ones save few registers. */
static CG_NOINLINE void *allocate_from(size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    if (CG_UNLIKELY(cg_malloc_mode == CG_MALLOC_UNDECIDED))
        decide(true);
    if (cg_malloc_is_forwarded())
        return CG_NEXT(malloc)(size);
    const struct cg_caller caller = {pc, sp, fp, CG_BY_MALLOC};
    return or_fail(cg_heap_alloc(size, &caller), size, &caller);
}

CG_EXPORT void *malloc(size_t size) {
    void *block =
        cg_malloc_is_guarded() ? cg_quick_alloc(size, CG_RETURN_ADDRESS, CG_BY_MALLOC) : NULL;
    return CG_LIKELY(block) ? block : allocate_from(size, CG_CALLER_APART);
}

static CG_NOINLINE void free_from(void *pointer, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    if (cg_malloc_is_forwarded()) {
        if (is_vetted_from(pointer, pc, sp, fp))
            CG_NEXT(free)(pointer);
        return;
    }
    const struct cg_caller caller = {pc, sp, fp, CG_BY_MALLOC};
    if (CG_UNLIKELY(!cg_heap_free(pointer, &caller)))
        cg_malloc_free_foreign(pointer, &caller);
}

CG_EXPORT void free(void *pointer) {
    if (pointer && CG_UNLIKELY(!cg_quick_free(pointer, CG_RETURN_ADDRESS, CG_BY_MALLOC)))
        free_from(pointer, CG_CALLER_APART);
}

/* These three go by the name, since the program may define its own free. */
CG_EXPORT void cfree(void *pointer) {
    free(pointer);
}

CG_EXPORT void free_sized(void *pointer, size_t size) {
    (void)size;
    free(pointer);
}

CG_EXPORT void free_aligned_sized(void *pointer, size_t alignment, size_t size) {
    (void)alignment;
    (void)size;
    free(pointer);
}

CG_EXPORT void *calloc(size_t count, size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(calloc)(count, size);
    struct cg_caller caller = CG_CALLER();
    size_t bytes = cg_size_multiply(count, size);
    return or_fail(cg_heap_alloc_zeroed(bytes, &caller), bytes, &caller);
}

static void *reallocate(void *pointer, size_t size, const struct cg_caller *caller) {
    if (!pointer)
        return or_fail(cg_heap_alloc(size, caller), size, caller);
    if (!cg_heap_owns((uintptr_t)pointer))
        return is_vetted(pointer, caller) ? CG_NEXT(realloc)(pointer, size) : NULL;
    if (!size) {
        cg_heap_free(pointer, caller);
        return NULL;
    }
    void *block = cg_heap_realloc(pointer, size, caller);
    struct cg_block old;
    bool was_refused = !block && !(cg_heap_find((uintptr_t)pointer, &old) && !old.is_freed &&
                                   old.start == (uintptr_t)pointer);
    return was_refused ? NULL : or_fail(block, size, caller);
}

CG_EXPORT void *realloc(void *pointer, size_t size) {
    if (cg_malloc_is_forwarded())
        return IS_VETTED(pointer) ? CG_NEXT(realloc)(pointer, size) : NULL;
    return reallocate(pointer, size, &CG_CALLER());
}

/* RTLD_DEEPBIND, libc's handle and RTLD_NEXT all lead past this library to glibc's symbols, while
 * strdup and its like return our blocks. So those symbols are made to name these three functions.
 * glibc's malloc may stay: free passes its blocks back to it. */
static struct {
    __typeof__(&free) free;
    __typeof__(&realloc) realloc;
    __typeof__(&malloc_usable_size) usable_size;
} glibc;

static void free_for_glibc(void *pointer) {
    if (!cg_heap_free(pointer, &CG_CALLER()))
        glibc.free(pointer);
}

static void *realloc_for_glibc(void *pointer, size_t size) {
    return cg_heap_owns((uintptr_t)pointer) ? reallocate(pointer, size, &CG_CALLER())
                                            : glibc.realloc(pointer, size);
}

static size_t usable_size_for_glibc(void *pointer) {
    return cg_heap_owns((uintptr_t)pointer) ? cg_heap_size_of(pointer) : glibc.usable_size(pointer);
}

void cg_malloc_redirect_glibc(void) {
    static atomic_bool has_begun;
    if (atomic_exchange(&has_begun, true))
        return;
    const struct link_map *libc = cg_libc();
    glibc.free = CG_LIBC(free);
    glibc.realloc = CG_LIBC(realloc);
    glibc.usable_size = CG_LIBC(malloc_usable_size);
    cg_redirect_definition(libc, "free", (void *)free_for_glibc);
    cg_redirect_definition(libc, "cfree", (void *)free_for_glibc);
    cg_redirect_definition(libc, "__libc_free", (void *)free_for_glibc);
    cg_redirect_definition(libc, "realloc", (void *)realloc_for_glibc);
    cg_redirect_definition(libc, "__libc_realloc", (void *)realloc_for_glibc);
    cg_redirect_definition(libc, "malloc_usable_size", (void *)usable_size_for_glibc);
}

/* The loader may bind these two before any of our code has run. */
CG_EXPORT __typeof__(free) __libc_free;
void __libc_free(void *pointer) {
    if (!cg_heap_free(pointer, &CG_CALLER()))
        CG_NEXT(__libc_free)(pointer);
}

CG_EXPORT __typeof__(realloc) __libc_realloc;
void *__libc_realloc(void *pointer, size_t size) {
    return cg_heap_owns((uintptr_t)pointer) ? reallocate(pointer, size, &CG_CALLER())
                                            : CG_NEXT(__libc_realloc)(pointer, size);
}

CG_EXPORT void *reallocarray(void *pointer, size_t count, size_t size) {
    size_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return realloc(pointer, bytes); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    errno = ENOMEM;
    return NULL;
}

static bool is_power_of_two(size_t value) {
    return value && !(value & (value - 1));
}

/* As in glibc, an alignment that is no power of two is rounded up to one. */
static void *allocate_aligned(size_t alignment, size_t size, const struct cg_caller *caller) {
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    size_t power = alignment > 1 ? (size_t)2 << (63 - __builtin_clzl(alignment - 1)) : 1;
    return or_fail(cg_heap_alloc_aligned(size, power, caller), size, caller);
}

CG_EXPORT void *memalign(size_t alignment, size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(memalign)(alignment, size);
    return allocate_aligned(alignment, size, &CG_CALLER());
}

CG_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(aligned_alloc)(alignment, size);
    if (!is_power_of_two(alignment) && strverscmp(gnu_get_libc_version(), "2.38") >= 0) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_aligned(alignment, size, &CG_CALLER());
}

CG_EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(posix_memalign)(result, alignment, size);
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(alignment, size, &CG_CALLER());
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

CG_EXPORT void *valloc(size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(valloc)(size);
    return allocate_aligned(cg_page_size(), size, &CG_CALLER());
}

CG_EXPORT void *pvalloc(size_t size) {
    if (cg_malloc_is_forwarded())
        return CG_NEXT(pvalloc)(size);
    size_t page = cg_page_size();
    return allocate_aligned(page, size > SIZE_MAX - page ? size : cg_align_up(size, page),
                            &CG_CALLER());
}

CG_EXPORT size_t malloc_usable_size(void *pointer) {
    if (!pointer || cg_heap_owns((uintptr_t)pointer))
        return cg_heap_size_of(pointer);
    return CG_NEXT(malloc_usable_size)(pointer);
}
