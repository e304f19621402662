#include "asan/asan.h"

#include "base/arena.h"
#include <string.h>

CG_WEAK void __asan_poison_memory_region(const volatile void *start, size_t bytes);
CG_WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
CG_WEAK void *__asan_region_is_poisoned(void *start, size_t bytes);
CG_WEAK const char *__asan_locate_address(void *address, char *name, size_t name_bytes,
                                          void **start, size_t *size);
CG_WEAK size_t __asan_get_alloc_stack(void *address, void **frames, size_t capacity, int *thread);
CG_WEAK size_t __asan_get_free_stack(void *address, void **frames, size_t capacity, int *thread);
CG_WEAK int __sanitizer_get_ownership(const volatile void *address);
CG_WEAK size_t __sanitizer_get_allocated_size(const volatile void *address);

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
