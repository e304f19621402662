/* Calls the guarded allocator, and remembers what it tells its observer. */
#pragma once

#include "heap/alloc.h"
#include "heap/heap.h"
#include "runner.h"

static struct {
    _Atomic int damages, bad_frees, releases;
    struct cg_block block; /* of the latest */
    struct cg_damage damage;
    bool refuses_release;
} seen;

static void on_damage(const struct cg_block *block, const struct cg_damage *damage, cg_site site) {
    (void)site;
    seen.damages++;
    seen.block = *block;
    seen.damage = *damage;
}

static void on_bad_free(uintptr_t address, const struct cg_block *block, cg_site site) {
    (void)address;
    (void)site;
    seen.bad_frees++;
    seen.block = block ? *block : (struct cg_block){0};
}

static bool on_release(const struct cg_block *block, cg_site site) {
    (void)site;
    seen.releases++;
    seen.block = *block;
    return !seen.refuses_release;
}

static inline void start_heap(void) {
    static const struct cg_heap_observer observer = {on_damage, on_bad_free, on_release, NULL,
                                                     NULL,      NULL,        NULL};
    cg_heap_start();
    cg_heap_observe(&observer);
}

static inline void expect_silence(void) {
    struct cg_heap_damage found;
    ck_assert(!cg_heap_check_all(&found));
    ck_assert_int_eq(seen.damages, 0);
    ck_assert_int_eq(seen.bad_frees, 0);
}

#define ENTRY_POINT static __attribute__((noinline, unused))

ENTRY_POINT char *get(size_t size) {
    return cg_heap_alloc(size, &CG_CALLER());
}

ENTRY_POINT char *get_zeroed(size_t size) {
    return cg_heap_alloc_zeroed(size, &CG_CALLER());
}

ENTRY_POINT char *get_aligned(size_t size, size_t alignment) {
    return cg_heap_alloc_aligned(size, alignment, &CG_CALLER());
}

ENTRY_POINT char *resize(char *block, size_t size) {
    return cg_heap_realloc(block, size, &CG_CALLER());
}

ENTRY_POINT bool put(void *block) {
    return cg_heap_free(block, &CG_CALLER());
}
