#include "check/access/libc_call.h"
#include "events/events.h"

size_t cg_event_will_touch(struct cg_libc_call *call, struct cg_access access) {
    return cg_libc_admit(call, &access);
}

size_t cg_event_will_compare(struct cg_libc_call *call, const void *one, const void *other,
                             size_t bytes) {
    return cg_libc_admit_comparison(call, one, other, bytes);
}

size_t cg_event_will_scan(struct cg_libc_call *call, const struct cg_scan *scan) {
    return cg_libc_admit_scan(call, scan);
}

void cg_event_will_fill(struct cg_libc_call *call, const void *to, size_t limit) {
    cg_libc_admit_fill(call, to, limit);
}

void cg_event_filled(struct cg_libc_call *call, const struct cg_fill *fill) {
    cg_libc_judge_fill(call, fill);
}
