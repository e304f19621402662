#include "model/launch_log.h"

#include "os/thread.h"

enum {
    SET_BITS = 7,
    WAYS = 4
};

struct log {
    struct cg_launch_site sites[WAYS << SET_BITS];
};

CG_INLINE struct cg_launch_site *set_for(struct log *log, const struct cg_launch_site *launch) {
    uint64_t key = (uintptr_t)launch->kernel + (uintptr_t)launch->stream + launch->site;
    return &log->sites[cg_hash_bits(key, SET_BITS) * WAYS];
}

CG_INLINE bool is_same(const struct cg_launch_site *one, const struct cg_launch_site *other) {
    return one->site == other->site && one->kernel == other->kernel && one->stream == other->stream;
}

CG_INLINE void repeat(struct cg_launch_site *known, const struct cg_launch_site *launch) {
    bool was_idle = cg_order_is_complete(known->stream, known->last);
    known->last = launch->last;
    known->count = was_idle ? 1 : known->count + 1;
    if (was_idle) {
        known->first = launch->last;
        known->has_pointers = launch->has_pointers;
    }
    if (was_idle || launch->strays.freed || (!known->strays.freed && launch->strays.argument))
        known->strays = launch->strays;
}

CG_NOINLINE static void add_anywhere(const struct cg_launch_site *launch) {
    struct log *log = cg_thread_storage(CG_SLOT_LAUNCHES, sizeof *log);
    if (!log)
        return;
    struct cg_launch_site *set = set_for(log, launch), *oldest = set;
    for (struct cg_launch_site *way = set; way < set + WAYS; way++) {
        if (way->last && is_same(way, launch)) {
            repeat(way, launch);
            return;
        }
        if (way->last < oldest->last)
            oldest = way;
    }
    *oldest = *launch;
}

CG_HOT void cg_launch_log_add(const struct cg_launch_site *launch) {
    struct log *log = cg_thread_storage_if_made(CG_SLOT_LAUNCHES);
    struct cg_launch_site *first = log ? set_for(log, launch) : NULL;
    if (CG_LIKELY(first && first->last && is_same(first, launch)))
        repeat(first, launch);
    else
        add_anywhere(launch);
}

/* The matching site whose first launch is the earliest after that of `previous`. */
static const struct cg_launch_site *next_suspect(uint64_t previous, uint64_t after,
                                                 bool unfinished) {
    const struct cg_launch_site *best = NULL;
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        const struct log *log = thread->storage[CG_SLOT_LAUNCHES];
        for (size_t i = 0; log && i < CG_COUNT(log->sites); i++) {
            const struct cg_launch_site *site = &log->sites[i];
            if (site->last <= after || site->first <= previous ||
                (best && site->first >= best->first))
                continue;
            if (!unfinished || !cg_order_is_complete(site->stream, site->last))
                best = site;
        }
    }
    return best;
}

size_t cg_launch_log_select(struct cg_launch_site *sites, size_t capacity, uint64_t after,
                            bool unfinished) {
    size_t count = 0;
    for (const struct cg_launch_site *site;
         count < capacity &&
         (site = next_suspect(count ? sites[count - 1].first : 0, after, unfinished));)
        sites[count++] = *site;
    return count;
}

/* One line of the program may launch into many streams. */
static void relate(struct cg_finding *finding, enum cg_role role,
                   const struct cg_launch_site *site) {
    for (struct cg_related *known = finding->related;
         known < finding->related + finding->related_count; known++) {
        if (known->role == role && known->site == site->site && known->kernel == site->kernel) {
            known->count += site->count;
            return;
        }
    }
    cg_finding_relate(
        finding, (struct cg_related){role, site->entry, site->site, site->kernel, site->count, 0});
}

void cg_launch_log_relate(struct cg_finding *finding, enum cg_role role,
                          const struct cg_launch_site *sites, size_t count) {
    for (size_t i = 0; i < count; i++)
        relate(finding, role, &sites[i]);
}
