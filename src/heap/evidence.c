#include "heap/evidence.h"

#include "heap/classes.h"
#include "memory/guard.h"
#include "os/os.h"
#include <errno.h>
#include <stdatomic.h>

static const struct cg_heap_observer *_Atomic current_observer;
static _Atomic uint64_t latest_repair_ns;
static CG_THREAD_LOCAL bool has_repaired;
static _Atomic unsigned repairing_threads;

void cg_heap_observe(const struct cg_heap_observer *observer) {
    current_observer = observer;
}

/* Where the zone's bytes can be read safely, or NULL. Another thread may protect them at any
 * moment, so the kernel copies them, where it is allowed to. */
static const void *readable_contents(const struct cg_zone *zone, uint64_t *buffer) {
    char *contents = (char *)buffer + zone->start % sizeof *buffer;
    long copied = cg_read_through_kernel(contents, zone->start, zone->bytes);
    if (copied < 0 && copied != -EFAULT)
        return cg_is_readable(zone->start) ? (const void *)zone->start : NULL;
    return copied == (long)zone->bytes ? contents : NULL;
}

static bool find_in(const struct cg_zone *zone, const void *contents, struct cg_damage *damage) {
    return zone->is_freed ? cg_freed_find_damage_in(zone->start, zone->bytes, contents, damage)
                          : cg_guard_find_damage(zone->start, zone->bytes, contents, damage);
}

/* Damage that cannot be repaired now waits for the block's release. */
static CG_NOINLINE bool find_in_protectable(const struct cg_zone *zone, struct cg_damage *damage) {
    uint64_t buffer[CG_MAX_WATCHED_BYTES / sizeof(uint64_t) + 1];
    const void *contents = readable_contents(zone, buffer);
    if (!contents)
        cg_tell_unchecked();
    return contents && find_in(zone, contents, damage) && cg_is_writable(zone->start);
}

void cg_zone_inspect(const struct cg_zone *zone, struct cg_damage *damage) {
    struct cg_damage found;
    if (zone->may_be_protected ? !find_in_protectable(zone, &found)
                               : !find_in(zone, (void *)zone->start, &found))
        return;
    if (damage->first)
        damage->last = found.last;
    else
        *damage = found;
}

uint64_t cg_heap_latest_repair_elsewhere_ns(void) {
    return repairing_threads > has_repaired ? latest_repair_ns : 0;
}

void cg_zone_repair(const struct cg_zone *zone) {
    latest_repair_ns = cg_now_ns();
    repairing_threads += !has_repaired;
    has_repaired = true;
    if (!zone->may_be_protected || cg_is_writable(zone->start))
        cg_guard_fill(zone->start, zone->bytes);
}

void cg_tell_unchecked(void) {
    const struct cg_heap_observer *observer = current_observer;
    if (observer && observer->unchecked)
        observer->unchecked();
}

void cg_tell_damage(const struct cg_heap_damage *found, cg_site site) {
    const struct cg_heap_observer *observer = current_observer;
    CG_KEEP_ERRNO;
    if (observer && observer->damaged)
        observer->damaged(&found->block, &found->damage, site);
}

void cg_tell_bad_free(uintptr_t address, const struct cg_block *block, cg_site site) {
    const struct cg_heap_observer *observer = current_observer;
    CG_KEEP_ERRNO;
    if (observer && observer->bad_free)
        observer->bad_free(address, block, site);
}

bool cg_tell_mismatch(const struct cg_block *block, enum cg_heap_family family, const char *entry,
                      cg_site site) {
    const struct cg_heap_observer *observer = current_observer;
    CG_KEEP_ERRNO;
    return observer && observer->mismatched && observer->mismatched(block, family, entry, site);
}

bool cg_may_release_marked(const struct cg_block *block, cg_site site) {
    const struct cg_heap_observer *observer = current_observer;
    CG_KEEP_ERRNO;
    return !observer || !observer->releasing_marked || observer->releasing_marked(block, site);
}

enum cg_fence cg_ask_for_fence(size_t size, size_t alignment, cg_site site) {
    const struct cg_heap_observer *observer = current_observer;
    return observer && observer->choose_fence && size
               ? observer->choose_fence(size, alignment, site)
               : CG_NO_FENCE;
}

void cg_tell_fenced(uintptr_t start, enum cg_fence fence) {
    struct cg_block block;
    if (cg_heap_find(start, &block))
        current_observer->fenced(&block, fence);
}
