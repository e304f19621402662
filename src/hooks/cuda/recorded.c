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

static uint64_t key_of_kernel(const char *name, const struct cg_arguments *arguments) {
    uint64_t key = (uintptr_t)name;
    for (size_t i = 0; i < arguments->pointer_count; i++)
        key = key * 31 + arguments->pointers[i];
    return key;
}

static void note(const struct cg_call *call, uint64_t key) {
    cg_lock(&lock);
    latest[cg_hash_bits(key, BITS)] = (struct recorded){key, call->entry, call->site};
    cg_unlock(&lock);
}

static struct cg_related origin(const struct cg_call *call, uint64_t key) {
    cg_lock(&lock);
    struct recorded known = latest[cg_hash_bits(key, BITS)];
    cg_unlock(&lock);
    if (known.key != key || !known.entry)
        known = (struct recorded){key, call->entry, call->site};
    return (struct cg_related){.role = CG_ROLE_RECORDED, .entry = known.entry, .site = known.site};
}

void cg_recorded_note(const struct cg_call *call, const struct cg_transfer *transfer) {
    note(call, key_of(transfer));
}

struct cg_related cg_recorded_origin(const struct cg_call *call,
                                     const struct cg_transfer *transfer) {
    return origin(call, key_of(transfer));
}

void cg_recorded_note_kernel(const struct cg_call *call, const char *name,
                             const struct cg_arguments *arguments) {
    note(call, key_of_kernel(name, arguments));
}

struct cg_related cg_recorded_kernel_origin(const struct cg_call *call, const char *name,
                                            const struct cg_arguments *arguments) {
    return origin(call, key_of_kernel(name, arguments));
}
