/* C++'s new and delete, by their mangled names. The standard defines most of them in terms of
 * others, any of which the program may replace: each allocates by itself only if all that it would
 * go through is ours. That is read from the addresses that the names are bound to, so the library
 * must not be linked with -Bsymbolic. */
#include "hooks/libc/allocator.h"

#include "heap/alloc.h"
#include "heap/quick.h"
#include "os/loader.h"
#include "os/module.h"
#include "os/os.h"
#include <dlfcn.h>
#include <stdlib.h>

#define UNUSED __attribute__((unused))
#define SIZE size_t size
#define ALIGNMENT size_t alignment UNUSED
#define POINTER void *pointer
#define OLD_SIZE size_t size UNUSED
#define NOTHROW const void *nothrow UNUSED

/* Each row: name, mangled name, parameters, arguments, and the base that it is defined by, which
 * is an earlier row or a function of the malloc family. */
#define NEW_OPERATORS(X, NOTHROW_X)                                                                \
    X(new_one, "_Znwm", (SIZE), (size), malloc)                                                    \
    X(new_array, "_Znam", (SIZE), (size), new_one)                                                 \
    X(new_aligned, "_ZnwmSt11align_val_t", (SIZE, ALIGNMENT), (size, alignment), aligned_alloc)    \
    X(new_array_aligned, "_ZnamSt11align_val_t", (SIZE, ALIGNMENT), (size, alignment),             \
      new_aligned)                                                                                 \
    NOTHROW_X(new_nothrow, "_ZnwmRKSt9nothrow_t", (SIZE, NOTHROW), (size, nothrow), new_one)       \
    NOTHROW_X(new_array_nothrow, "_ZnamRKSt9nothrow_t", (SIZE, NOTHROW), (size, nothrow),          \
              new_array)                                                                           \
    NOTHROW_X(new_aligned_nothrow, "_ZnwmSt11align_val_tRKSt9nothrow_t",                           \
              (SIZE, ALIGNMENT, NOTHROW), (size, alignment, nothrow), new_aligned)                 \
    NOTHROW_X(new_array_aligned_nothrow, "_ZnamSt11align_val_tRKSt9nothrow_t",                     \
              (SIZE, ALIGNMENT, NOTHROW), (size, alignment, nothrow), new_array_aligned)

#define DELETE_OPERATORS(X)                                                                        \
    X(delete_one, "_ZdlPv", (POINTER), (pointer), free)                                            \
    X(delete_array, "_ZdaPv", (POINTER), (pointer), delete_one)                                    \
    X(delete_sized, "_ZdlPvm", (POINTER, OLD_SIZE), (pointer, size), delete_one)                   \
    X(delete_array_sized, "_ZdaPvm", (POINTER, OLD_SIZE), (pointer, size), delete_array)           \
    X(delete_nothrow, "_ZdlPvRKSt9nothrow_t", (POINTER, NOTHROW), (pointer, nothrow), delete_one)  \
    X(delete_array_nothrow, "_ZdaPvRKSt9nothrow_t", (POINTER, NOTHROW), (pointer, nothrow),        \
      delete_array)                                                                                \
    X(delete_aligned, "_ZdlPvSt11align_val_t", (POINTER, ALIGNMENT), (pointer, alignment), free)   \
    X(delete_array_aligned, "_ZdaPvSt11align_val_t", (POINTER, ALIGNMENT), (pointer, alignment),   \
      delete_aligned)                                                                              \
    X(delete_sized_aligned, "_ZdlPvmSt11align_val_t", (POINTER, OLD_SIZE, ALIGNMENT),              \
      (pointer, size, alignment), delete_aligned)                                                  \
    X(delete_array_sized_aligned, "_ZdaPvmSt11align_val_t", (POINTER, OLD_SIZE, ALIGNMENT),        \
      (pointer, size, alignment), delete_array_aligned)                                            \
    X(delete_aligned_nothrow, "_ZdlPvSt11align_val_tRKSt9nothrow_t",                               \
      (POINTER, ALIGNMENT, NOTHROW), (pointer, alignment, nothrow), delete_aligned)                \
    X(delete_array_aligned_nothrow, "_ZdaPvSt11align_val_tRKSt9nothrow_t",                         \
      (POINTER, ALIGNMENT, NOTHROW), (pointer, alignment, nothrow), delete_array_aligned)

/* Where our definition of an operator sends its calls. */
enum route {
    TO_BASE, /* the operator that it is defined by, which is another's or leads to another's */
    TO_NEXT, /* the other allocator's */
    TO_MALLOC,
    TO_HEAP
};

/* `name` is whichever definition the program gets, `own_name` ours, `next_name` another
 * allocator's. */
#define DECLARE(result, name, mangled, parameters)                                                 \
    static result own_##name parameters;                                                           \
    static result(*_Atomic next_##name) parameters;                                                \
    static _Atomic enum route route_##name;                                                        \
    CG_EXPORT result name parameters __asm__(mangled) __attribute__((alias("own_" #name)));
#define DECLARE_NEW(name, mangled, parameters, ...) DECLARE(void *, name, mangled, parameters)
#define DECLARE_DELETE(name, mangled, parameters, ...) DECLARE(void, name, mangled, parameters)
NEW_OPERATORS(DECLARE_NEW, DECLARE_NEW)
DELETE_OPERATORS(DECLARE_DELETE)

/* Hides a name's address from the compiler, which takes an alias and its target to be equal. */
#define BOUND(name)                                                                                \
    __extension__({                                                                                \
        __typeof__(&name) address = name;                                                          \
        __asm__("" : "+r"(address));                                                               \
        address;                                                                                   \
    })

/* `through_name` is the route of the operators that are defined by that one. */
void cg_new_choose_routes(const struct link_map *next_allocator, bool is_malloc_ours) {
    enum route through_malloc = is_malloc_ours ? TO_HEAP : TO_MALLOC;
    enum route through_aligned_alloc = through_malloc, through_free = through_malloc;
#define CHOOSE(name, mangled, parameters, arguments, base)                                         \
    next_##name = (__typeof__(&name))cg_definition_in(next_allocator, mangled);                    \
    route_##name = next_##name ? TO_NEXT : through_##base;                                         \
    enum route through_##name =                                                                    \
        BOUND(name) == own_##name && !next_##name ? through_##base : TO_BASE;                      \
    if (through_##name != TO_HEAP) /* a replacement may mix the families as it likes */            \
        cg_site_doubt_every_family();
    NEW_OPERATORS(CHOOSE, CHOOSE)
    DELETE_OPERATORS(CHOOSE)
}

CG_INLINE enum route decided(const _Atomic enum route *route) {
    if (CG_UNLIKELY(cg_malloc_mode == CG_MALLOC_UNDECIDED))
        cg_malloc_decide();
    return *route;
}

/* How to call each base, and the alignment that it asks for; 0 is the default one. */
#define CALL_malloc try_malloc(size, 0)
#define CALL_aligned_alloc try_malloc(size, alignment)
#define CALL_new_one BOUND(new_one)(size)
#define CALL_new_array BOUND(new_array)(size)
#define CALL_new_aligned BOUND(new_aligned)(size, alignment)
#define CALL_new_array_aligned BOUND(new_array_aligned)(size, alignment)
#define CALL_free BOUND(free)(pointer)
#define CALL_delete_one BOUND(delete_one)(pointer)
#define CALL_delete_array BOUND(delete_array)(pointer)
#define CALL_delete_aligned BOUND(delete_aligned)(pointer, alignment)
#define CALL_delete_array_aligned BOUND(delete_array_aligned)(pointer, alignment)
#define ALIGNMENT_malloc 0
#define ALIGNMENT_aligned_alloc alignment
#define ALIGNMENT_new_one 0
#define ALIGNMENT_new_array 0
#define ALIGNMENT_new_aligned alignment
#define ALIGNMENT_new_array_aligned alignment

typedef void (*new_handler)(void);

/* Weak references make a program with a static C++ runtime export these. */
#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"
CG_WEAK new_handler linked_get_new_handler(void) __asm__(GET_NEW_HANDLER);
CG_WEAK void linked_throw_bad_alloc(void) __asm__(THROW_BAD_ALLOC);

static void *symbol_in(const char *library, const char *name, const void *unwanted) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = handle ? cg_real_dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return symbol == unwanted ? NULL : symbol;
}

/* From the C++ runtime of the code at `pc`, which may have been loaded with RTLD_LOCAL. */
static CG_COLD void *runtime_symbol(const char *name, const void *unwanted, uintptr_t pc) {
    static const char *const runtimes[] = {"libstdc++.so.6", "libc++.so.1"};
    void *symbol = cg_real_dlsym(RTLD_NEXT, name);
    struct cg_module module;
    if (!symbol && cg_module_of(pc, &module) && !module.is_executable)
        symbol = symbol_in(module.path, name, unwanted);
    for (size_t i = 0; !symbol && i < CG_COUNT(runtimes); i++)
        symbol = symbol_in(runtimes[i], name, unwanted);
    dlerror();
    return symbol;
}

/* A static runtime lacks what the program never named, and then borrows it from the system's. */
static CG_COLD void *needed_runtime_symbol(const char *name, const void *unwanted, uintptr_t pc) {
    void *symbol = runtime_symbol(name, unwanted, pc);
    if (symbol)
        return symbol;
    dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    return runtime_symbol(name, unwanted, pc);
}

static new_handler current_handler(uintptr_t pc) {
    new_handler (*get)(void) = linked_get_new_handler;
    if (!get)
        get = (new_handler(*)(void))runtime_symbol(GET_NEW_HANDLER, NULL, pc);
    return get ? get() : NULL;
}

static _Noreturn void throw_bad_alloc(uintptr_t pc) {
    static const char message[] = "operator new: out of memory\n";
    void (*thrower)(void) = linked_throw_bad_alloc;
    if (!thrower)
        thrower = (void (*)(void))needed_runtime_symbol(THROW_BAD_ALLOC, NULL, pc);
    if (thrower)
        thrower();
    cg_write_all(2, message, sizeof message - 1);
    abort();
}

static void *try_malloc(size_t size, size_t alignment) {
    size_t bytes = cg_max(size, 1);
    if (!alignment)
        return BOUND(malloc)(bytes);
    size_t rounded = cg_align_up(bytes, alignment);
    return rounded < bytes ? NULL : BOUND(aligned_alloc)(alignment, rounded);
}

CG_INLINE void *attempt(enum route route, size_t size, size_t alignment,
                        const struct cg_caller *caller) {
    if (CG_UNLIKELY(route == TO_MALLOC))
        return try_malloc(size, alignment);
    if (!alignment)
        return cg_heap_alloc(size, caller);
    return alignment & (alignment - 1) ? NULL : cg_heap_alloc_aligned(size, alignment, caller);
}

static CG_COLD void *retry(enum route route, size_t size, size_t alignment,
                           const struct cg_caller *caller) {
    if (route == TO_HEAP)
        cg_malloc_fail(size, caller);
    for (;;) {
        new_handler handler = current_handler(caller->pc);
        if (!handler)
            throw_bad_alloc(caller->pc);
        handler();
        void *block = attempt(route, size, alignment, caller);
        if (block)
            return block;
    }
}

/* _Zna and _Zda begin the names of the operators for arrays. */
#define FAMILY(mangled) ((mangled)[3] == 'a' ? CG_BY_NEW_ARRAY : CG_BY_NEW)

/* The general paths are functions of their own, and take the caller apart, so that the quick paths
 * need no locals and save few registers. */
#define CALLER_PARAMETERS uintptr_t pc, uintptr_t sp, uintptr_t fp

#define DEFINE_NEW(name, mangled, parameters, arguments, base)                                     \
    static CG_NOINLINE void *general_##name(CG_UNWRAP parameters, CALLER_PARAMETERS) {             \
        enum route route = decided(&route_##name);                                                 \
        if (CG_UNLIKELY(route == TO_NEXT || route == TO_BASE))                                     \
            return route == TO_NEXT ? next_##name arguments : CALL_##base;                         \
        struct cg_caller caller = {pc, sp, fp, FAMILY(mangled)};                                   \
        void *block = attempt(route, size, ALIGNMENT_##base, &caller);                             \
        return CG_LIKELY(block) ? block : retry(route, size, ALIGNMENT_##base, &caller);           \
    }                                                                                              \
    static void *own_##name parameters {                                                           \
        bool may_be_quick = !ALIGNMENT_##base && route_##name == TO_HEAP;                          \
        void *block = CG_LIKELY(may_be_quick)                                                      \
                          ? cg_quick_alloc(size, CG_RETURN_ADDRESS, FAMILY(mangled))               \
                          : NULL;                                                                  \
        return CG_LIKELY(block) ? block : general_##name(CG_UNWRAP arguments, CG_CALLER_APART);    \
    }

/* C cannot catch. Where a handler or the program's operator may throw, the runtime's own nothrow
 * operator does the calling. */
#define DEFINE_NOTHROW_NEW(name, mangled, parameters, arguments, base)                             \
    static void *own_##name parameters {                                                           \
        static __typeof__(&name) _Atomic lasting;                                                  \
        enum route route = decided(&route_##name);                                                 \
        if (route == TO_NEXT)                                                                      \
            return next_##name arguments;                                                          \
        if (route != TO_BASE) {                                                                    \
            struct cg_caller caller = CG_CALLER();                                                 \
            caller.family = FAMILY(mangled);                                                       \
            void *block = attempt(route, size, ALIGNMENT_##base, &caller);                         \
            if (CG_LIKELY(block))                                                                  \
                return block;                                                                      \
            if (!current_handler(caller.pc))                                                       \
                return route == TO_HEAP ? cg_malloc_fail(size, &caller) : NULL;                    \
        }                                                                                          \
        __typeof__(&name) catching = lasting;                                                      \
        if (!catching)                                                                             \
            catching =                                                                             \
                (__typeof__(&name))needed_runtime_symbol(mangled, own_##name, CG_RETURN_ADDRESS);  \
        if (linked_get_new_handler) /* the runtime came with the program, and stays */             \
            lasting = catching;                                                                    \
        if (catching)                                                                              \
            return catching arguments;                                                             \
        return route == TO_BASE ? CALL_##base : NULL;                                              \
    }

#define DEFINE_DELETE(name, mangled, parameters, arguments, base)                                  \
    static CG_NOINLINE void general_##name(CG_UNWRAP parameters, CALLER_PARAMETERS) {              \
        enum route route = decided(&route_##name);                                                 \
        if (CG_UNLIKELY(route != TO_HEAP)) {                                                       \
            route == TO_NEXT ? next_##name arguments : CALL_##base;                                \
        } else if (pointer) {                                                                      \
            struct cg_caller caller = {pc, sp, fp, FAMILY(mangled)};                               \
            if (CG_UNLIKELY(!cg_heap_free(pointer, &caller)))                                      \
                cg_malloc_free_foreign(pointer, &caller);                                          \
        }                                                                                          \
    }                                                                                              \
    static void own_##name parameters {                                                            \
        if (CG_UNLIKELY(route_##name != TO_HEAP ||                                                 \
                        !cg_quick_free(pointer, CG_RETURN_ADDRESS, FAMILY(mangled))))              \
            general_##name(CG_UNWRAP arguments, CG_CALLER_APART);                                  \
    }

NEW_OPERATORS(DEFINE_NEW, DEFINE_NOTHROW_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
