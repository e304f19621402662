#include "hooks/cuda/recorded.h"

enum {
    BITS = 12
};

static struct cg_lock lock;
static struct recorded {
    uint64_t key;
    const char *entry;
    cg_site site;
} latest[1 << BITS];

static uint64_t key_of(const struct cg_transfer *transfer) {
    return (transfer->to.extent.start * 31 + transfer->from.extent.start) * 31 +
           transfer->to.extent.span;
}

void cg_recorded_note(const struct cg_call *call, const struct cg_transfer *transfer) {
    uint64_t key = key_of(transfer);
    cg_lock(&lock);
    latest[cg_hash_bits(key, BITS)] = (struct recorded){key, call->entry, call->site};
    cg_unlock(&lock);
}

struct cg_related cg_recorded_origin(const struct cg_call *call,
                                     const struct cg_transfer *transfer) {
    uint64_t key = key_of(transfer);
    cg_lock(&lock);
    struct recorded known = latest[cg_hash_bits(key, BITS)];
    cg_unlock(&lock);
    if (known.key != key || !known.entry)
        known = (struct recorded){key, call->entry, call->site};
    return (struct cg_related){.role = CG_ROLE_RECORDED, .entry = known.entry, .site = known.site};
}
