#include "heap/alloc.h"

#include "base/lock.h"
#include "heap/cache.h"
#include "heap/evidence.h"
#include "heap/large.h"
#include "heap/quick.h"
#include "heap/sites.h"
#include "heap/slots.h"
#include "os/os.h"
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

struct request {
    size_t size;
    size_t room; /* how far the block should be able to grow in place */
    size_t alignment;
    bool is_zeroed;
    enum cg_fence fence;
};

void cg_heap_start(void) {
    static struct cg_lock lock;
    static _Atomic bool is_started;
    if (is_started)
        return;
    cg_lock(&lock);
    bool is_first = !is_started;
    if (is_first) {
        cg_guard_init();
        cg_classes_init();
        is_started = true;
    }
    cg_unlock(&lock);
    if (is_first) {
        cg_locks_watch_forks();
        pthread_atfork(NULL, cg_heap_in_parent, cg_heap_after_fork);
    }
}

static void place_block(const struct cg_class *class, struct cg_slot slot, size_t size,
                        cg_site site) {
    uint64_t before = cg_record_load(slot.record);
    cg_guard_fill(slot.start + size, cg_class_back_guard(class, size));
    cg_record_store(slot.record, cg_record_live(before, size, site) |
                                     (before & CG_RECORD_LIVE ? before & CG_RECORD_MARKED : 0));
}

static void *try_allocate(const struct request *request, cg_site site) {
    unsigned class_index = cg_class_for(request->room, request->alignment);
    if (class_index == CG_NO_CLASS)
        return cg_large_alloc(request->size, request->room, request->alignment, request->is_zeroed,
                              site);
    struct cg_slot slot;
    if (!cg_cache_take(class_index, &slot, site))
        return NULL;
    place_block(&cg_classes[class_index], slot, request->size, site);
    return request->is_zeroed ? memset((void *)slot.start, 0, request->size) : (void *)slot.start;
}

static void *allocate(struct request request, cg_site site) {
    void *block = CG_UNLIKELY(request.fence)
                      ? cg_large_alloc_fenced(request.size, request.alignment, request.fence, site)
                      : NULL;
    if (block)
        cg_tell_fenced((uintptr_t)block, request.fence);
    else
        block = try_allocate(&request, site);
    if (CG_LIKELY(block) || !(cg_large_release_freed(site) || request.room > request.size))
        return block;
    request.room = request.size;
    return try_allocate(&request, site);
}

/* Passes the block on. Its bytes from `kept` up to `size` are new to the program. */
static void *with_fresh_bytes(void *block, size_t kept, size_t size) {
    cg_fresh_fill(block, kept, size);
    if (cg_fills_with_nan() && block && size > kept)
        cg_nan_fill((uintptr_t)block + kept, size - kept);
    return block;
}

/* With a byte to spare, a stored word touches only one of two neighbours, and so shows which is to
 * blame. That byte can cost sixteen, so the blocks of a busy caller go without. */
static size_t room_for(size_t size, const struct cg_caller *caller) {
    return size <= CG_TINY_MAX_SIZE && !cg_site_if_hot(caller->pc, caller->family) ? size + 1
                                                                                   : size;
}

static CG_NOINLINE void *allocate_for(size_t size, size_t alignment, bool is_zeroed,
                                      const struct cg_caller *caller) {
    cg_site site = cg_site_for_block(caller, size);
    const struct request request = {size, room_for(size, caller), alignment, is_zeroed,
                                    cg_ask_for_fence(size, alignment, site)};
    void *block = allocate(request, site);
    return is_zeroed ? block : with_fresh_bytes(block, 0, size);
}

void *cg_heap_alloc(size_t size, const struct cg_caller *caller) {
    void *block = cg_quick_alloc(size, caller->pc, caller->family);
    return CG_LIKELY(block) ? block : allocate_for(size, CG_MIN_ALIGNMENT, false, caller);
}

void *cg_heap_alloc_zeroed(size_t size, const struct cg_caller *caller) {
    void *block = cg_quick_alloc(size, caller->pc, caller->family);
    return block ? memset(block, 0, size) : allocate_for(size, CG_MIN_ALIGNMENT, true, caller);
}

void *cg_heap_alloc_aligned(size_t size, size_t alignment, const struct cg_caller *caller) {
    return alignment <= CG_MIN_ALIGNMENT ? cg_heap_alloc(size, caller)
                                         : allocate_for(size, alignment, false, caller);
}

/* A live block, in a slot or a large span. */
struct target {
    struct cg_large *large;
    unsigned class_index;
    struct cg_slot slot;
    size_t size;
    cg_site allocated;
    bool is_marked;
};

static bool find_target(uintptr_t address, struct target *target) {
    struct cg_span *span = cg_span_at(address);
    *target = (struct target){.slot.start = address};
    if (span && span->kind == CG_SPAN_CHUNK) {
        struct cg_chunk *chunk = (struct cg_chunk *)span;
        target->class_index = cg_chunk_class_index(chunk);
        target->slot.record = cg_chunk_record_at(chunk, address);
        uint64_t record = target->slot.record ? cg_record_load(target->slot.record) : 0;
        target->size = cg_record_size(record);
        target->allocated = cg_record_allocated(record);
        target->is_marked = record & CG_RECORD_MARKED;
        return record & CG_RECORD_LIVE;
    }
    struct cg_block block;
    target->large = (struct cg_large *)span;
    if (!span || span->kind != CG_SPAN_LARGE || !cg_large_block(target->large, &block))
        return false;
    target->size = block.size;
    target->allocated = block.allocated;
    target->is_marked = cg_large_is_marked(target->large);
    return block.start == address && !block.is_freed;
}

static CG_COLD void refuse_free(uintptr_t address, const struct cg_caller *caller) {
    struct cg_block block;
    cg_tell_bad_free(address, cg_heap_find(address, &block) ? &block : NULL,
                     cg_site_of(caller, CG_SITE_MAX_FRAMES));
}

static void check_family(const struct target *target, const char *entry,
                         const struct cg_caller *caller) {
    enum cg_heap_family family = cg_site_family(target->allocated);
    struct cg_block block;
    if (CG_UNLIKELY(family != caller->family && family != CG_BY_UNKNOWN) &&
        cg_heap_find(target->slot.start, &block) &&
        !cg_tell_mismatch(&block, family, entry, cg_site_of(caller, CG_SITE_MAX_FRAMES)))
        cg_site_doubt_family(target->allocated);
}

/* A marked block's release may be reported, so it gets the whole stack whatever its size. */
static cg_site release_site(const struct target *target, size_t size,
                            const struct cg_caller *caller) {
    return cg_site_for_block(caller, target->is_marked ? SIZE_MAX : size);
}

static void unprotect(uintptr_t start, size_t bytes) {
    if (!cg_is_writable(start) ||
        (bytes > CG_CLASS_PAGE_BYTES && !cg_is_writable(start + bytes - 1)))
        cg_pages_protect((void *)start, bytes, PROT_READ | PROT_WRITE);
}

static void verify_slot(const struct target *target, const struct cg_caller *caller) {
    const struct cg_class *class = &cg_classes[target->class_index];
    uintptr_t start = target->slot.start;
    if (class->is_paged)
        unprotect(start, class->capacity);
    if (!cg_slots_guards_are_whole(class, start, target->size))
        cg_slots_verify(start, cg_site_for_block(caller, SIZE_MAX));
}

/* A large span verifies itself as it goes, but the observer hears of damage first. */
static bool verify_and_ask(const struct target *target, const struct cg_caller *caller,
                           cg_site site) {
    struct cg_heap_damage found;
    struct cg_block block;
    if (!target->large)
        verify_slot(target, caller);
    else if (target->is_marked && cg_large_check(target->large, &found))
        cg_tell_damage(&found, site);
    return !target->is_marked || !cg_heap_find(target->slot.start, &block) ||
           cg_may_release_marked(&block, site);
}

static void release(const struct target *target, cg_site site) {
    if (target->large) {
        cg_large_free(target->large, site);
        return;
    }
    struct cg_slot slot = target->slot;
    cg_guard_fill(slot.start, cg_classes[target->class_index].filled_bytes);
    if (cg_fills_with_nan())
        cg_nan_fill(slot.start, target->size);
    cg_record_store(slot.record, cg_record_freed(cg_record_load(slot.record), site));
    cg_cache_put(target->class_index, slot, site);
}

static CG_NOINLINE bool free_any(uintptr_t address, const struct cg_caller *caller) {
    struct target target;
    if (!find_target(address, &target)) {
        refuse_free(address, caller);
        return true;
    }
    static const char *const entries[] = {"free", "delete", "delete[]"};
    /* The guards arrive while the stack is read. */
    __builtin_prefetch((void *)(address - 1));
    __builtin_prefetch((void *)(address + target.size));
    check_family(&target, entries[caller->family], caller);
    cg_site site = release_site(&target, target.size, caller);
    if (verify_and_ask(&target, caller, site))
        release(&target, site);
    return true;
}

bool cg_heap_free(void *pointer, const struct cg_caller *caller) {
    return cg_quick_free(pointer, caller->pc, caller->family) ||
           (cg_span_at((uintptr_t)pointer) && free_any((uintptr_t)pointer, caller));
}

static void *resize_in_place(const struct target *target, size_t size, size_t room, cg_site site) {
    if (target->large)
        return size >= CG_GRANULE_BYTES ? cg_large_resize(target->large, size, site) : NULL;
    const struct cg_class *class = &cg_classes[target->class_index];
    if (class->is_paged || room > class->capacity ||
        size + CG_TINY_END_BYTES < class->capacity - class->capacity / 3)
        return NULL;
    place_block(class, target->slot, size, site);
    return (void *)target->slot.start;
}

void *cg_heap_realloc(void *pointer, size_t size, const struct cg_caller *caller) {
    struct target target;
    if (!pointer || !find_target((uintptr_t)pointer, &target)) {
        refuse_free((uintptr_t)pointer, caller);
        return NULL;
    }
    check_family(&target, "realloc", caller);
    cg_site site = release_site(&target, cg_max(size, target.size), caller);
    bool is_released = verify_and_ask(&target, caller, site);
    enum cg_fence fence = cg_ask_for_fence(size, CG_MIN_ALIGNMENT, site);
    void *block = is_released && fence <= CG_FENCE_AFTER
                      ? resize_in_place(&target, size, room_for(size, caller), site)
                      : NULL;
    if (block)
        return with_fresh_bytes(block, target.size, size);
    /* A block that creeps upwards gets room to go on, so that its copies add up to linear time. */
    bool is_creeping = size > target.size && size - target.size < target.size / 4;
    size_t room = is_creeping && size > CG_TINY_MAX_SIZE ? size + size / 4 : room_for(size, caller);
    if (is_creeping && fence == CG_FENCE_AFTER)
        fence = CG_NO_FENCE;
    block = allocate((struct request){size, room, CG_MIN_ALIGNMENT, false, fence}, site);
    if (!block)
        return NULL;
    memcpy(block, pointer, cg_min(size, target.size));
    if (is_released)
        release(&target, site);
    return with_fresh_bytes(block, target.size, size);
}

size_t cg_heap_size_of(const void *pointer) {
    struct target target;
    return find_target((uintptr_t)pointer, &target) ? target.size : 0;
}
