/* The traps on a flight's buffer: watchpoints on its ends, and with exact=1 all of its pages. */
#include "base/options.h"
#include "check/race/flight_record.h"
#include "heap/heap.h"
#include "model/room.h"
#include "model/sample.h"
#include "os/os.h"
#include "report/pinpoint.h"
#include "report/summary.h"

/* Registered memory shares its first and last page with other blocks. */
static bool find_pages(const struct cg_flight *flight, uintptr_t *start, uintptr_t *end) {
    size_t page = cg_page_size();
    uintptr_t last = flight->start + flight->bytes;
    *start = flight->record ? cg_align_down(flight->start, page) : cg_align_up(flight->start, page);
    *end = flight->record ? cg_align_up(last, page) : cg_align_down(last, page);
    return *start < *end;
}

/* A block has one trap, which spans all its flights. */
static void fit_page_trap(struct cg_cuda_block *pinning, const struct cg_flight *table,
                          size_t count) {
    uintptr_t low = UINTPTR_MAX, high = 0, start = 0, end = 0;
    enum cg_page_trap_kind kind = CG_TRAP_STORES;
    for (const struct cg_flight *each = table; each < table + count; each++) {
        if (each->pinning != pinning || !each->has_page_trap || !find_pages(each, &start, &end))
            continue;
        low = cg_min(low, start);
        high = cg_max(high, end);
        kind = each->is_source ? kind : CG_TRAP_LOADS_AND_STORES;
    }
    struct cg_page_trap *trap = &pinning->trap;
    if (!high)
        cg_page_trap_lift(trap);
    else if (trap->start != low || trap->end != high || trap->kind != kind)
        cg_page_trap_set(trap, low, high, kind);
}

static bool may_protect(const struct cg_flight *flight) {
    return cg_options.exact && !cg_run.is_traced && !cg_pinpoint.is_set && flight->is_contiguous &&
           (flight->record ? flight->record->page_room != CG_SHARES_PAGES
                           : cg_heap_owns(flight->start));
}

/* Of a destination only one byte, or loads of two elements could look like polling of one. */
static bool watch_edge(const struct cg_flight *flight, bool is_last) {
    struct cg_watchpoint edge = cg_flight_edge(flight, is_last);
    if (!flight->is_source) {
        edge.address += is_last ? edge.bytes - 1 : 0;
        edge.bytes = 1;
    }
    return cg_watchpoint_set(edge);
}

/* How far a kernel reaches is a guess, so only its start is watched. */
static bool set_watchpoints(const struct cg_flight *flight) {
    if (!cg_run.has_watchpoints || !cg_sample(CG_SAMPLE_WATCH_PENDING, flight->site, 0))
        return false;
    bool is_set = watch_edge(flight, false);
    return (!flight->kernel && flight->bytes > sizeof(uint64_t) && watch_edge(flight, true)) ||
           is_set;
}

void cg_flight_set_traps(struct cg_flight *flight, const struct cg_flight *table, size_t count) {
    bool is_wanted = flight->pinning && !flight->race.is_seen;
    cg_pending_heap_buffers += flight->buffer.space == CG_SPACE_HEAP;
    flight->has_page_trap = is_wanted && may_protect(flight);
    flight->has_watchpoints =
        is_wanted && !(flight->has_page_trap && flight->record) && set_watchpoints(flight);
    if (flight->has_page_trap)
        fit_page_trap(flight->pinning, table, count);
}

void cg_flight_lift_traps(const struct cg_flight *gone, const struct cg_flight *table,
                          size_t count) {
    cg_pending_heap_buffers -= gone->buffer.space == CG_SPACE_HEAP;
    if (gone->has_page_trap)
        fit_page_trap(gone->pinning, table, count);
    bool are_needed = !gone->has_watchpoints;
    for (const struct cg_flight *each = table; each < table + count; each++)
        are_needed |= each->has_watchpoints && each->start == gone->start && !gone->race.is_seen;
    if (!are_needed)
        cg_watchpoints_lift(cg_flight_owner(gone));
}
