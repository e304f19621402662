#include "check/race/hold.h"

#include "model/services.h"
#include "os/os.h"

enum {
    SPIN_NS = 100000,
    NAP_US = 50
};

static _Atomic uint64_t patience_ns = 2000000000;

static bool has_ended(struct cg_stream *stream, struct cg_marker marker) {
    struct cg_stream *legacy = &stream->context->legacy;
    if (marker.slot)
        return cg_marker_has_landed(marker);
    return !cg_services->is_busy(stream) && !(stream->is_blocking && cg_services->is_busy(legacy));
}

bool cg_hold_for(struct cg_stream *stream, struct cg_marker marker) {
    for (uint64_t began = cg_now_ns(); !has_ended(stream, marker);) {
        uint64_t waited = cg_now_ns() - began;
        if (waited > patience_ns) {
            CG_STORE(patience_ns, cg_max(patience_ns / 8, SPIN_NS));
            cg_count(CG_COUNT_EXPIRED_HOLDS);
            return false;
        }
        if (waited > SPIN_NS)
            cg_sleep_us(NAP_US);
    }
    return true;
}
