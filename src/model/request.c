#include "model/request.h"

#include "os/os.h"

enum {
    SITE_FRAMES = 8, /* enough to pass Fortran's bindings and a profiler */
    BUCKET_BITS = 6,
    BUCKET_SLOTS = 64,
    SPINS = 100,
    MOST_TRIES = 1000
};

/* A bit tells which buckets, and which of their slots, are in use. */
_Atomic uint64_t cg_busy_buckets;
static uint64_t used_slots[1 << BUCKET_BITS];
static struct cg_busy_buffer slots[BUCKET_SLOTS][1 << BUCKET_BITS];
static atomic_bool is_held;

/* Half the cost of a lock. It gives up in time, as a signal handler may have interrupted the
 * holder. */
CG_INLINE bool hold(void) {
    for (int tries = 0; atomic_exchange_explicit(&is_held, true, memory_order_acquire); tries++) {
        if (tries == MOST_TRIES)
            return false;
        if (tries > SPINS)
            cg_sleep_us(1);
    }
    return true;
}

CG_INLINE void let_go(void) {
    atomic_store_explicit(&is_held, false, memory_order_release);
}

CG_HOT void cg_message_find_site(struct cg_call *call) {
    static CG_THREAD_LOCAL bool knows_stack;
    if (CG_UNLIKELY(!knows_stack))
        cg_thread_learn_stack();
    knows_stack = true;
    if (!call->site)
        call->site = cg_site_of(&call->caller, SITE_FRAMES);
}

CG_HOT void cg_request_add(const struct cg_call *call, const struct cg_message_part *part,
                           uintptr_t request) {
    size_t bucket = cg_hash_bits(request, BUCKET_BITS);
    bool has_table = hold();
    uint64_t free_slots = has_table ? ~used_slots[bucket] : 0;
    if (free_slots) {
        slots[__builtin_ctzll(free_slots)][bucket] = (struct cg_busy_buffer){
            request,    part->side.extent.start, part->side.extent.span, call->entry,
            call->site, call->caller.pc,         part->writes,           part->has_gaps};
        used_slots[bucket] |= free_slots & -free_slots;
        CG_STORE(cg_busy_buckets, cg_busy_buckets | 1ULL << bucket);
    }
    if (has_table)
        let_go();
    if (!free_slots)
        cg_count(CG_COUNT_FORGOTTEN_REQUESTS);
}

CG_HOT void cg_request_end(uintptr_t request) {
    size_t bucket = cg_hash_bits(request, BUCKET_BITS);
    if (!(cg_busy_buckets >> bucket & 1))
        return;
    while (!hold()) {
    }
    for (uint64_t left = used_slots[bucket]; left; left &= left - 1)
        if (slots[__builtin_ctzll(left)][bucket].request == request)
            used_slots[bucket] &= ~(left & -left);
    if (!used_slots[bucket])
        CG_STORE(cg_busy_buckets, cg_busy_buckets & ~(1ULL << bucket));
    let_go();
}

void cg_requests_end_all(void) {
    hold(); /* in vain after a fork that left its holder behind */
    for (size_t bucket = 0; bucket < CG_COUNT(used_slots); bucket++)
        used_slots[bucket] = 0;
    cg_busy_buckets = 0;
    let_go();
}

static const struct cg_busy_buffer *find_held(const struct cg_extent *extent, bool writes) {
    for (uint64_t buckets = cg_busy_buckets; buckets; buckets &= buckets - 1) {
        size_t bucket = (size_t)__builtin_ctzll(buckets);
        for (uint64_t left = used_slots[bucket]; left; left &= left - 1) {
            const struct cg_busy_buffer *busy = &slots[__builtin_ctzll(left)][bucket];
            if ((writes || busy->is_written) &&
                cg_message_touches(busy->start, busy->span, busy->has_gaps, extent))
                return busy;
        }
    }
    return NULL;
}

bool cg_requests_find(const struct cg_extent *extent, bool writes, struct cg_busy_buffer *found) {
    if (!hold())
        return false;
    const struct cg_busy_buffer *busy = find_held(extent, writes);
    if (busy)
        *found = *busy;
    let_go();
    if (busy && !found->site)
        found->site = cg_site_of_pc(found->caller);
    return busy;
}
