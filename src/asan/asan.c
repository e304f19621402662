#include "asan/asan.h"

#include "asan/blocks.h"
#include "asan/callbacks.h"
#include "asan/leaks.h"
#include "base/arena.h"
#include <string.h>

CG_WEAK void __asan_poison_memory_region(const volatile void *start, size_t bytes);
CG_WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
CG_WEAK void *__asan_region_is_poisoned(void *start, size_t bytes);
CG_WEAK const char *__asan_locate_address(void *address, char *name, size_t name_bytes,
                                          void **start, size_t *size);
CG_WEAK size_t __asan_get_alloc_stack(void *address, void **frames, size_t capacity, int *thread);
CG_WEAK size_t __asan_get_free_stack(void *address, void **frames, size_t capacity, int *thread);
CG_WEAK int __sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void *,
                                                                        size_t),
                                                      void (*freeing)(const volatile void *));
CG_WEAK int __sanitizer_get_ownership(const volatile void *address);
CG_WEAK size_t __sanitizer_get_allocated_size(const volatile void *address);
CG_WEAK void __lsan_disable(void);
CG_WEAK void __lsan_enable(void);

enum {
    ALLOCATION_FRAMES = 20
};

static const struct cg_asan_observer *observer;

bool cg_asan_is_present(void) {
    return __asan_locate_address;
}

bool cg_asan_allows(uintptr_t start, size_t bytes) {
    const size_t longest = (size_t)1 << 46; /* ASan aborts on a range that wraps */
    return !cg_asan_is_present() || (bytes < longest && start + bytes > start &&
                                     !__asan_region_is_poisoned((void *)start, bytes));
}

static cg_site site_from(size_t (*get_stack)(void *, void **, size_t, int *), uintptr_t address) {
    uintptr_t frames[CG_SITE_MAX_FRAMES];
    int thread = 0;
    size_t count = get_stack((void *)address, (void **)frames, CG_COUNT(frames), &thread);
    for (size_t i = 0; i < count; i++)
        frames[i]++; /* ASan has stepped back into each call */
    return count ? cg_site_intern(frames, count) : 0;
}

bool cg_asan_find(uintptr_t address, struct cg_block *block) {
    if (!cg_asan_is_present())
        return false;
    char name[128] = "";
    void *start = NULL;
    size_t size = 0;
    const char *kind = __asan_locate_address((void *)address, name, sizeof name, &start, &size);
    *block = (struct cg_block){.start = (uintptr_t)start, .size = size};
    if (strcmp(kind, "heap") == 0) {
        block->space = CG_SPACE_HEAP;
        block->allocated = site_from(__asan_get_alloc_stack, address);
        block->freed = site_from(__asan_get_free_stack, address);
        block->is_freed = block->freed;
        return true;
    }
    if (!size)
        return false;
    block->space = strcmp(kind, "stack") == 0 ? CG_SPACE_STACK : CG_SPACE_GLOBAL;
    block->name = name[0] ? cg_arena_copy_text(name, strcspn(name, ":")) : NULL;
    return true;
}

size_t cg_asan_block_size(uintptr_t start) {
    return cg_asan_is_present() && __sanitizer_get_ownership((void *)start)
               ? __sanitizer_get_allocated_size((void *)start)
               : 0;
}

void cg_asan_poison(uintptr_t start, size_t bytes) {
    if (cg_asan_is_present())
        __asan_poison_memory_region((void *)start, bytes);
}

void cg_asan_unpoison(uintptr_t start, size_t bytes) {
    if (cg_asan_is_present())
        __asan_unpoison_memory_region((void *)start, bytes);
}

void cg_asan_pause_leak_tracking(void) {
    cg_asan_callbacks_keep();
    if (__lsan_disable)
        __lsan_disable();
}

void cg_asan_resume_leak_tracking(void) {
    if (__lsan_enable)
        __lsan_enable();
}

static void on_allocated(const volatile void *address, size_t size) {
    cg_asan_callbacks_keep();
    cg_site site = cg_site_of(&CG_CALLER(), ALLOCATION_FRAMES);
    cg_asan_blocks_add((uintptr_t)address, size, site);
    cg_asan_excuse_if_drivers((uintptr_t)address, site);
}

static void on_freeing(const volatile void *address) {
    cg_asan_callbacks_keep();
    cg_asan_being_freed = (uintptr_t)address;
    cg_asan_blocks_remove((uintptr_t)address);
    observer->freeing((uintptr_t)address, &CG_CALLER());
}

void cg_asan_observe(const struct cg_asan_observer *new_observer) {
    if (!cg_asan_is_present())
        return;
    observer = new_observer;
    cg_asan_callbacks_observe(observer);
    __sanitizer_install_malloc_and_free_hooks(on_allocated, on_freeing);
}
