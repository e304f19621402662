#include "entry/allocator.h"

#include "base/loader.h"
#include "base/os.h"
#include "base/text.h"
#include "heap/alloc.h"
#include "heap/heap.h"
#include "heap/quick.h"
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Calls are forwarded as tail calls, so that the other allocator sees the program as its caller. */
#define FORWARDED_FUNCTIONS(X)                                                                     \
    X(malloc)                                                                                      \
    X(free)                                                                                        \
    X(calloc)                                                                                      \
    X(realloc)                                                                                     \
    X(posix_memalign)                                                                              \
    X(aligned_alloc)                                                                               \
    X(memalign)                                                                                    \
    X(valloc)                                                                                      \
    X(pvalloc)                                                                                     \
    X(malloc_usable_size)

static struct {
#define DECLARE(name) __typeof__(&name) name;
    FORWARDED_FUNCTIONS(DECLARE)
} next;
static _Atomic bool is_next_found;
static CG_THREAD_LOCAL volatile bool is_finding_next;

_Atomic int cg_malloc_mode;
_Atomic bool cg_malloc_is_replaced;
static bool (*_Atomic may_free_foreign)(uintptr_t address, const struct cg_caller *caller);
static void (*_Atomic on_exhaustion)(size_t bytes, cg_site site);

void cg_malloc_vet_foreign_frees(bool (*may_free)(uintptr_t address,
                                                  const struct cg_caller *caller)) {
    may_free_foreign = may_free;
}

void cg_malloc_on_exhaustion(void (*exhausted)(size_t bytes, cg_site site)) {
    on_exhaustion = exhausted;
}

/* There is no next definition if libc comes before this library in the search order. */
static void *next_definition(const char *name) {
    void *function = cg_real_dlsym(RTLD_NEXT, name);
    return function ? function : cg_real_dlsym(RTLD_DEFAULT, name);
}

static void find_next(void) {
#define FIND(name) next.name = (__typeof__(next.name))next_definition(#name);
    is_finding_next = true;
    FORWARDED_FUNCTIONS(FIND)
    is_finding_next = false;
    is_next_found = true;
}

static bool is_in_glibc(void *function) {
    Dl_info module, libc;
    return dladdr(function, &module) && dladdr(next_definition("gnu_get_libc_version"), &libc) &&
           module.dli_fbase == libc.dli_fbase;
}

/* A definition ahead of ours, or NULL. A program that is not position-independent gives a stub's
 * address to a function that it only imports. */
static void *replacement_of(const char *name) {
    void *function = cg_real_dlsym(RTLD_DEFAULT, name);
    Dl_info module, own;
    const ElfW(Sym) *symbol = NULL;
    bool is_replaced = dladdr1(function, &module, (void **)&symbol, RTLD_DL_SYMENT) &&
                       dladdr(&next, &own) && module.dli_fbase != own.dli_fbase &&
                       !(symbol && symbol->st_shndx == SHN_UNDEF);
    return is_replaced ? function : NULL;
}

/* A replaced malloc that calls ours is only a wrapper. Any other comes with a free that must never
 * meet our blocks, not even those of a function that it left to us, such as memalign. */
static CG_COLD void decide(bool is_in_malloc) {
    int saved = errno;
    cg_heap_start();
    int undecided = CG_MALLOC_UNDECIDED;
    if (atomic_compare_exchange_strong(&cg_malloc_mode, &undecided, CG_MALLOC_DECIDING)) {
        find_next();
        bool is_wrapped = is_in_malloc && replacement_of("malloc");
        cg_malloc_is_replaced = replacement_of("malloc") || replacement_of("free");
        bool is_guarded =
            is_in_glibc((void *)next.malloc) && (!cg_malloc_is_replaced || is_wrapped);
        if (is_guarded)
            cg_malloc_redirect_glibc();
        else
            cg_new_find_next();
        cg_malloc_mode = is_guarded ? CG_MALLOC_GUARDED : CG_MALLOC_FORWARDED;
    }
    errno = saved;
}

bool cg_malloc_decide(void) {
    if (cg_malloc_mode == CG_MALLOC_UNDECIDED)
        decide(false);
    return cg_malloc_mode == CG_MALLOC_FORWARDED;
}

/* For a pointer from elsewhere, which may arrive while another thread is still deciding. */
static void need_next(void) {
    if (!cg_malloc_decide() && !is_next_found)
        find_next();
}

const char *cg_malloc_other_owner(void) {
    if (!cg_malloc_decide())
        return NULL;
    void *owner = cg_malloc_is_replaced ? replacement_of("malloc") : (void *)next.malloc;
    Dl_info module;
    if (!dladdr(owner ? owner : replacement_of("free"), &module) || !*module.dli_fname)
        return "the program";
    return cg_base_name(module.dli_fname);
}

CG_COLD void *cg_malloc_fail(size_t size, const struct cg_caller *caller) {
    void (*exhausted)(size_t, cg_site) = on_exhaustion;
    if (exhausted)
        exhausted(size, cg_site_of(caller, CG_SITE_MAX_FRAMES));
    errno = ENOMEM;
    return NULL;
}

CG_INLINE void *or_fail(void *block, size_t size, const struct cg_caller *caller) {
    return CG_LIKELY(block) ? block : cg_malloc_fail(size, caller);
}

static bool is_vetted(void *pointer, const struct cg_caller *caller) {
    bool (*may_free)(uintptr_t, const struct cg_caller *) = may_free_foreign;
    int saved = errno;
    bool may = !may_free || may_free((uintptr_t)pointer, caller);
    errno = saved;
    return may;
}

CG_NOINLINE void cg_malloc_free_foreign(void *pointer, const struct cg_caller *caller) {
    /* dlsym frees the last error's text. Leak it: there is no free to pass it to yet, and it may be
     * the very pointer whose free began the search. */
    if (is_finding_next)
        return;
    need_next();
    if (is_vetted(pointer, caller))
        next.free(pointer);
}

/* Takes the caller apart, so that the entry point has no local to keep it from a tail call. */
static CG_NOINLINE bool is_vetted_from(void *pointer, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return !pointer || is_vetted(pointer, &(struct cg_caller){pc, sp, fp});
}
#define IS_VETTED(pointer) is_vetted_from(pointer, CG_CALLER().pc, CG_CALLER().sp, CG_CALLER().fp)

/* Even when calls are forwarded, a few blocks from the time of deciding may be ours. */
CG_INLINE bool is_forwarded(const void *pointer) {
    return cg_malloc_is_forwarded() && !cg_heap_owns((uintptr_t)pointer);
}

CG_EXPORT void *malloc(size_t size) {
    void *block = cg_malloc_is_guarded() ? cg_quick_alloc(size, CG_RETURN_ADDRESS) : NULL;
    if (CG_LIKELY(block))
        return block;
    if (CG_UNLIKELY(cg_malloc_mode == CG_MALLOC_UNDECIDED))
        decide(true);
    if (cg_malloc_is_forwarded())
        return next.malloc(size);
    struct cg_caller caller = CG_CALLER();
    return or_fail(cg_heap_alloc(size, &caller), size, &caller);
}

CG_EXPORT void free(void *pointer) {
    if (!pointer || CG_LIKELY(cg_quick_free(pointer, CG_RETURN_ADDRESS)))
        return;
    if (is_forwarded(pointer)) {
        if (IS_VETTED(pointer))
            next.free(pointer);
        return;
    }
    struct cg_caller caller = CG_CALLER();
    if (CG_UNLIKELY(!cg_heap_free(pointer, &caller)))
        cg_malloc_free_foreign(pointer, &caller);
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

/* A product that overflows becomes a size that no allocator grants. */
static size_t product_of(size_t count, size_t size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

CG_EXPORT void *calloc(size_t count, size_t size) {
    if (cg_malloc_is_forwarded())
        return next.calloc(count, size);
    struct cg_caller caller = CG_CALLER();
    size_t bytes = product_of(count, size);
    return or_fail(cg_heap_alloc_zeroed(bytes, &caller), bytes, &caller);
}

static void *reallocate(void *pointer, size_t size, const struct cg_caller *caller) {
    if (!pointer)
        return or_fail(cg_heap_alloc(size, caller), size, caller);
    if (!cg_heap_owns((uintptr_t)pointer)) {
        need_next();
        return is_vetted(pointer, caller) ? next.realloc(pointer, size) : NULL;
    }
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
    if (is_forwarded(pointer))
        return IS_VETTED(pointer) ? next.realloc(pointer, size) : NULL;
    struct cg_caller caller = CG_CALLER();
    return reallocate(pointer, size, &caller);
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
    const struct link_map *libc = cg_next_module_with("gnu_get_libc_version");
    glibc.free = (__typeof__(glibc.free))cg_definition_in(libc, "free");
    glibc.realloc = (__typeof__(glibc.realloc))cg_definition_in(libc, "realloc");
    glibc.usable_size = (__typeof__(glibc.usable_size))cg_definition_in(libc, "malloc_usable_size");
    cg_redirect_definition(libc, "free", (void *)free_for_glibc);
    cg_redirect_definition(libc, "cfree", (void *)free_for_glibc);
    cg_redirect_definition(libc, "__libc_free", (void *)free_for_glibc);
    cg_redirect_definition(libc, "realloc", (void *)realloc_for_glibc);
    cg_redirect_definition(libc, "__libc_realloc", (void *)realloc_for_glibc);
    cg_redirect_definition(libc, "malloc_usable_size", (void *)usable_size_for_glibc);
}

/* The loader may bind these two before any of our code has run. */
CG_EXPORT void libc_free(void *pointer) __asm__("__libc_free");
void libc_free(void *pointer) {
    static void *_Atomic hidden;
    if (!cg_heap_free(pointer, &CG_CALLER()))
        ((__typeof__(&free))cg_next_definition(&hidden, "__libc_free"))(pointer);
}

CG_EXPORT void *libc_realloc(void *pointer, size_t size) __asm__("__libc_realloc");
void *libc_realloc(void *pointer, size_t size) {
    static void *_Atomic hidden;
    if (cg_heap_owns((uintptr_t)pointer))
        return reallocate(pointer, size, &CG_CALLER());
    return ((__typeof__(&realloc))cg_next_definition(&hidden, "__libc_realloc"))(pointer, size);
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
        return next.memalign(alignment, size);
    struct cg_caller caller = CG_CALLER();
    return allocate_aligned(alignment, size, &caller);
}

CG_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    if (cg_malloc_is_forwarded())
        return next.aligned_alloc(alignment, size);
    if (!is_power_of_two(alignment) && strverscmp(gnu_get_libc_version(), "2.38") >= 0) {
        errno = EINVAL;
        return NULL;
    }
    struct cg_caller caller = CG_CALLER();
    return allocate_aligned(alignment, size, &caller);
}

CG_EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (cg_malloc_is_forwarded())
        return next.posix_memalign(result, alignment, size);
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    struct cg_caller caller = CG_CALLER();
    void *block = allocate_aligned(alignment, size, &caller);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

CG_EXPORT void *valloc(size_t size) {
    if (cg_malloc_is_forwarded())
        return next.valloc(size);
    struct cg_caller caller = CG_CALLER();
    return allocate_aligned(cg_page_size(), size, &caller);
}

CG_EXPORT void *pvalloc(size_t size) {
    if (cg_malloc_is_forwarded())
        return next.pvalloc(size);
    struct cg_caller caller = CG_CALLER();
    size_t page = cg_page_size();
    return allocate_aligned(page, size > SIZE_MAX - page ? size : cg_align_up(size, page), &caller);
}

CG_EXPORT size_t malloc_usable_size(void *pointer) {
    if (!pointer || cg_heap_owns((uintptr_t)pointer))
        return cg_heap_size_of(pointer);
    need_next();
    return next.malloc_usable_size(pointer);
}
