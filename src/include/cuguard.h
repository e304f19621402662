/* cuguard's public interface, for C, C++ and nvcc's host code. A program needs none of it: linking
 * with -lcuguard is enough, and these only add precision. With CUGUARD_DISABLE defined, all of it
 * compiles to the plain equivalent and the library is not needed. Every function is thread-safe. */
#ifndef CUGUARD_H
#define CUGUARD_H

#include <stddef.h>
#include <stdlib.h>

#define CUGUARD_VERSION_MAJOR 0
#define CUGUARD_VERSION_MINOR 1

/* The exit status of a run with a finding, unless the exitcode option changes it. */
#define CUGUARD_EXIT_FINDING 86

#ifdef CUGUARD_DISABLE
#define CUGUARD_FUNCTION_(declaration, when_disabled) static inline declaration when_disabled
#else
#define CUGUARD_FUNCTION_(declaration, when_disabled)                                              \
    __attribute__((visibility("default"))) declaration;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The strings last as long as the process. Each is NULL, and the line 0, where unknown. */
struct cuguard_finding {
    const char *kind;   /* such as "transfer-overrun" */
    const char *origin; /* "host", "device", "environment" or "unknown" */
    const char *message;
    const char *function, *file; /* the user's first frame */
    const char *buffer_name;
    size_t buffer_size;
    size_t excess_bytes;
    unsigned line;
};

/* clang-format off */

/* Staging buffers: guarded, and named in reports. The name is copied. NULL on failure. */
CUGUARD_FUNCTION_(void *cuguard_malloc(const char *name, size_t bytes), { (void)name; return malloc(bytes); })
CUGUARD_FUNCTION_(void cuguard_free(void *buffer), { free(buffer); })

/* Gives a name to the heap block, CUDA block or tensor that starts here. Returns 0, or -1. */
CUGUARD_FUNCTION_(int cuguard_name(const void *block, const char *name), { (void)block; (void)name; return 0; })

/* Gives bounds and a name to a buffer that the program owns, in any memory: part of a block or of a
 * struct, or a mapping. If the program can spare `guard_bytes` after a host buffer, they are filled
 * and verified. Returns 0; or -1 with errno EINVAL, EEXIST (it overlaps a watched one) or ENOMEM.
 * Unwatch a buffer before its memory is put to another use; freeing its block does that too. */
CUGUARD_FUNCTION_(int cuguard_watch(const char *name, const void *buffer, size_t bytes, size_t guard_bytes),
                  { (void)name; (void)buffer; (void)bytes; (void)guard_bytes; return 0; })
/* Verifies the guard a last time. Returns 0, or -1 with errno ENOENT. */
CUGUARD_FUNCTION_(int cuguard_unwatch(const void *buffer), { (void)buffer; return 0; })

/* For a pool that carves buffers out of a larger block. Like a watch, but the buffer is remembered
 * once it is freed: a later copy of it, or a second free, is a finding. Both return 0 or -1. */
CUGUARD_FUNCTION_(int cuguard_pool_alloc(const char *name, const void *buffer, size_t bytes, size_t guard_bytes),
                  { (void)name; (void)buffer; (void)bytes; (void)guard_bytes; return 0; })
CUGUARD_FUNCTION_(int cuguard_pool_free(const void *buffer), { (void)buffer; return 0; })

/* Between these two, the calling thread's findings are counted as suppressed, and neither reported
 * nor fatal. A bad copy is still stopped, and returns an error. Scopes nest; the end returns how
 * many findings were ignored since the outermost began. */
CUGUARD_FUNCTION_(void cuguard_ignore_begin(void), {})
CUGUARD_FUNCTION_(size_t cuguard_ignore_end(void), { return 0; })

/* Verifies every guard now, and returns the number of findings that this made. It does not wait for
 * the GPU. Not for use in a stream's host function. */
CUGUARD_FUNCTION_(size_t cuguard_check_all(void), { return 0; })

/* The findings so far, which only halt_on_error=0 lets a program live to see. A repeat at one site
 * counts each time. The first 1024 can be fetched; the function returns 0, or -1 past those. */
CUGUARD_FUNCTION_(size_t cuguard_finding_count(void), { return 0; })
CUGUARD_FUNCTION_(int cuguard_get_finding(size_t index, struct cuguard_finding *finding), { (void)index; (void)finding; return -1; })

/* Puts a label, such as a test's name, on the findings of all threads from now on. It is copied, and
 * kept for good. NULL goes back to the `label` option. */
CUGUARD_FUNCTION_(void cuguard_set_label(const char *label), { (void)label; })
/* Sets halt_on_error=0 for this process, but not for its forks. */
CUGUARD_FUNCTION_(void cuguard_keep_going(void), {})

/* For a debugger's breakpoint: cuguard calls it at each finding, after the report. It does nothing. */
CUGUARD_FUNCTION_(void cuguard_on_finding(void), {})

/* For CUGUARD_LOCAL alone. */
CUGUARD_FUNCTION_(void *cuguard_local_enter_(void *storage, void *array, size_t bytes, const char *name, const char *type, const char *function),
                  { (void)storage; (void)bytes; (void)name; (void)type; (void)function; return array; })
CUGUARD_FUNCTION_(void cuguard_local_leave_(void *storage), { (void)storage; })

/* clang-format on */

/* The CUDA runtime's own functions, declared so that this header needs none of its headers. */
int cuguard_runtime_allocate_(void **buffer, size_t bytes) __asm__("cudaMallocHost");
int cuguard_runtime_free_(void *buffer) __asm__("cudaFreeHost");

/* A pinned staging buffer, from the program's CUDA runtime. NULL on failure. */
static inline void *cuguard_malloc_pinned(const char *name, size_t bytes) {
    void *buffer = NULL;
    if (cuguard_runtime_allocate_(&buffer, bytes) != 0)
        return NULL;
    cuguard_name(buffer, name);
    return buffer;
}

static inline void cuguard_free_pinned(void *buffer) {
    cuguard_runtime_free_(buffer);
}

#ifdef __cplusplus
}

/* Ignores this thread's findings for as long as it lives. */
struct cuguard_scoped_ignore {
    cuguard_scoped_ignore() {
        cuguard_ignore_begin();
    }
    ~cuguard_scoped_ignore() {
        cuguard_ignore_end();
    }

  private:
    cuguard_scoped_ignore(const cuguard_scoped_ignore &);
    void operator=(const cuguard_scoped_ignore &);
};
#endif

/* CUGUARD_LOCAL(int, buffer, 10); declares `int buffer[10]` between two canaries, which are
 * verified at each CUDA copy of this thread and when the scope ends. The count is a constant. In
 * C++ `buffer` is a reference to the array; in C it is a pointer, so take its size with
 * CUGUARD_SIZEOF. */
#define CUGUARD_SIZEOF(name) sizeof(cuguard_storage_##name.array)

#ifdef CUGUARD_DISABLE
#define CUGUARD_MEMBERS_(type, count) type array[count];
#else
#define CUGUARD_CANARY_BYTES_ 32
#define CUGUARD_MEMBERS_(type, count)                                                              \
    unsigned char front[CUGUARD_CANARY_BYTES_];                                                    \
    type array[count];                                                                             \
    unsigned char back[CUGUARD_CANARY_BYTES_];
#endif

#define CUGUARD_ENTER_(type, name, count)                                                          \
    cuguard_local_enter_(&cuguard_storage_##name, cuguard_storage_##name.array,                    \
                         CUGUARD_SIZEOF(name), #name, #type "[" #count "]", __func__)

#ifdef __cplusplus
#define CUGUARD_LOCAL(type, name, count)                                                           \
    struct cuguard_local_##name {                                                                  \
        CUGUARD_MEMBERS_(type, count)                                                              \
        __attribute__((always_inline)) ~cuguard_local_##name() {                                   \
            cuguard_local_leave_(this);                                                            \
        }                                                                                          \
    } cuguard_storage_##name;                                                                      \
    type(&name)[count] = *static_cast<type(*)[count]>(CUGUARD_ENTER_(type, name, count))
#else
#define CUGUARD_LOCAL(type, name, count)                                                           \
    struct {                                                                                       \
        CUGUARD_MEMBERS_(type, count)                                                              \
    } cuguard_storage_##name __attribute__((cleanup(cuguard_local_leave_)));                       \
    type *const name = (type *)CUGUARD_ENTER_(type, name, count)
#endif

#endif
