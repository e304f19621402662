/* Attributes and small arithmetic that every module uses. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CG_EXPORT __attribute__((visibility("default")))
#define CG_HIDDEN __attribute__((visibility("hidden")))
#define CG_WEAK __attribute__((weak, visibility("default")))
#define CG_COLD __attribute__((cold, noinline))
#define CG_NOINLINE __attribute__((noinline))
/* On the path of every CUDA call: kept together, and inlined into more readily. */
#define CG_HOT __attribute__((hot))
#define CG_INLINE static inline __attribute__((always_inline))
#define CG_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define CG_LIKELY(truth) __builtin_expect(!!(truth), 1)
#define CG_UNLIKELY(truth) __builtin_expect(!!(truth), 0)
#define CG_UNWRAP(...) __VA_ARGS__
#define CG_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Initial-exec TLS never calls malloc. A late dlopen has little of it: keep to a few words. */
#define CG_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* For an atomic that orders nothing else. An assignment would cost a fence. */
#define CG_STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

#define CG_CACHE_LINE 64
#define CG_KIB ((size_t)1 << 10)
#define CG_MIB ((size_t)1 << 20)

static inline size_t cg_min(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t cg_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* On overflow both give SIZE_MAX, a size that no buffer has and no allocator grants. */
CG_INLINE size_t cg_size_add(size_t a, size_t b) {
    size_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}
CG_INLINE size_t cg_size_multiply(size_t a, size_t b) {
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* The alignment is a power of two. */
static inline uintptr_t cg_align_down(uintptr_t value, size_t alignment) {
    return value & ~(uintptr_t)(alignment - 1);
}
static inline uintptr_t cg_align_up(uintptr_t value, size_t alignment) {
    return cg_align_down(value + alignment - 1, alignment);
}

/* How many of the rows start at or before the address. Each begins with its start, a word by which
 * they are sorted. */
static inline size_t cg_rows_up_to(const void *rows, size_t count, size_t row_bytes,
                                   uintptr_t address) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (*(const uintptr_t *)((const char *)rows + middle * row_bytes) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Spreads a key over the given number of bits, 1 to 64. */
static inline size_t cg_hash_bits(uint64_t key, unsigned bits) {
    return (size_t)((key * 0x9e3779b97f4a7c15ULL) >> (64 - bits));
}

static inline uint64_t cg_hash_more(uint64_t hash, uint64_t word) {
    return cg_hash_bits(hash ^ hash >> 32 ^ word, 64);
}
