#include "check/access/libc_call.h"
#include "check/race/flight.h"
#include "events/events.h"

static void note_touch(const struct cg_libc_call *call, const void *start, size_t bytes,
                       enum cg_access_kind kind) {
    if (CG_UNLIKELY(cg_flights_any()) && bytes && !call->is_stopped)
        cg_flights_note_touch(call, (struct cg_access){(uintptr_t)start, bytes, kind});
}

size_t cg_event_will_touch(struct cg_libc_call *call, struct cg_access access) {
    size_t bytes = cg_libc_admit(call, &access);
    note_touch(call, (const void *)access.start, bytes, access.kind);
    return bytes;
}

/* It may stop at the first byte. */
size_t cg_event_will_compare(struct cg_libc_call *call, const void *one, const void *other,
                             size_t bytes) {
    note_touch(call, one, cg_min(bytes, 1), CG_ACCESS_READ);
    note_touch(call, other, cg_min(bytes, 1), CG_ACCESS_READ);
    return cg_libc_admit_comparison(call, one, other, bytes);
}

size_t cg_event_will_scan(struct cg_libc_call *call, const struct cg_scan *scan) {
    note_touch(call, scan->start, cg_min(scan->limit, 1), CG_ACCESS_READ);
    return cg_libc_admit_scan(call, scan);
}

void cg_event_will_fill(struct cg_libc_call *call, const void *to, size_t limit) {
    cg_libc_admit_fill(call, to, limit);
}

void cg_event_filled(struct cg_libc_call *call, const struct cg_fill *fill) {
    cg_libc_judge_fill(call, fill);
    note_touch(call, fill->to, fill->bytes, CG_ACCESS_WRITE);
}
