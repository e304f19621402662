#include "base/options.h"
#include "check/access/trap.h"
#include "check/fault/failure.h"
#include "check/guards/heap_guards.h"
#include "check/guards/sweep.h"
#include "check/guards/watch.h"
#include "check/lifetime/mismatch.h"
#include "check/lifetime/release.h"
#include "check/race/flight.h"
#include "check/race/messages.h"
#include "events/events.h"
#include "heap/heap.h"
#include "model/declared.h"
#include "trap/watchpoints.h"

static bool has_started; /* before then, it is not known whose the heap is */

static bool will_free(const struct cg_call *call, const struct cg_block *block) {
    cg_watch_drop_within(call, block->start, block->size);
    if (!cg_release_admit_host_block(call, block))
        return false;
    cg_flights_release(call, block->start, block->size, false);
    if (cg_requests_any())
        cg_busy_check_release(call, block);
    return true;
}

static bool will_free_marked(const struct cg_block *block, cg_site site) {
    cg_watchpoints_lift(block->start);
    cg_heap_guards_forget(block->start);
    return will_free(&(struct cg_call){.entry = "free", .site = site}, block);
}

static void freed_badly(uintptr_t address, const struct cg_block *block, cg_site site) {
    cg_release_report_misfit(&(struct cg_call){.entry = "free", .site = site}, address,
                             block ? block : &(struct cg_block){0});
}

static void left_unchecked(void) {
    cg_count(CG_COUNT_UNREAD_HEAP_GUARDS);
}

void cg_events_hear_heap(void) {
    static const struct cg_heap_observer observer = {cg_heap_guards_found_damaged,
                                                     freed_badly,
                                                     will_free_marked,
                                                     left_unchecked,
                                                     cg_mismatch_judge,
                                                     cg_traps_choose_fence,
                                                     cg_traps_note_fenced};
    /* CUDA's blocks get the other half. */
    cg_heap_set_quarantine((size_t)cg_options.quarantine_mb * CG_MIB / 2);
    cg_heap_observe(&observer);
    has_started = true;
}

bool cg_event_will_free_foreign(uintptr_t address, const struct cg_caller *caller) {
    const struct cg_call call = {.entry = "free", .caller = *caller};
    if (!has_started)
        return true;
    if (!cg_release_admit_foreign(&call, address))
        return false;
    if (!cg_asan_is_present() || (!cg_declared_any() && !cg_flights_any() && !cg_requests_any() &&
                                  !cg_registered_block_in(0, SIZE_MAX)))
        return true;
    return will_free(&call, &(struct cg_block){.start = address,
                                               .size = cg_asan_block_size(address),
                                               .space = CG_SPACE_HEAP});
}

void cg_event_malloc_failed(size_t bytes, cg_site site) {
    cg_failure_of_malloc(bytes, site);
}

void cg_event_pages_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes) {
    cg_release_unmapped(call, start, bytes);
    if (cg_requests_any())
        cg_busy_check_release(
            call, &(struct cg_block){.start = start, .size = bytes, .space = CG_SPACE_MAPPING});
}

void cg_event_function_returned(uintptr_t buffer, cg_site site) {
    cg_sweep_block_at(&(struct cg_call){.entry = "the return", .site = site}, buffer);
}

int cg_event_declared(const struct cg_call *call, struct cg_block block) {
    return cg_watch_add(call, block);
}

int cg_event_undeclared(const struct cg_call *call, uintptr_t start, bool is_freed) {
    int error = cg_watch_remove(call, start, is_freed);
    struct cg_block block;
    if (error && is_freed && cg_declared_find(start, &block))
        cg_release_report_misfit(call, start, &block);
    return error;
}
