#include "check/launch_log.h"

#include "base/thread.h"

enum {
    SET_BITS = 7,
    WAYS = 4
};

struct log {
    struct cg_launch_site sites[WAYS << SET_BITS];
};

static _Atomic uint64_t latest_moment;
static struct cg_stream *_Atomic latest_stream;

CG_HOT void cg_launch_log_add(const struct cg_launch_site *launch) {
    atomic_store_explicit(&latest_stream, launch->stream, memory_order_relaxed);
    atomic_store_explicit(&latest_moment, launch->last, memory_order_relaxed);
    struct log *log = cg_thread_storage(CG_SLOT_LAUNCHES, sizeof *log);
    if (!log)
        return;

    uint64_t key = (uintptr_t)launch->kernel * 31 + (uintptr_t)launch->stream + launch->site;
    struct cg_launch_site *set = &log->sites[cg_hash_bits(key, SET_BITS) * WAYS];
    struct cg_launch_site *place = set;
    for (struct cg_launch_site *way = set; way < set + WAYS; way++) {
        if (way->site == launch->site && way->kernel == launch->kernel &&
            way->stream == launch->stream) {
            place = way;
            if (cg_order_is_complete(way->stream, way->last))
                break;
            way->last = launch->last;
            way->count++;
            if (launch->strays.freed || (!way->strays.freed && launch->strays.argument))
                way->strays = launch->strays;
            return;
        }
        if (way->last < place->last)
            place = way;
    }
    *place = *launch;
}

uint64_t cg_launch_log_latest(void) {
    return atomic_load_explicit(&latest_moment, memory_order_relaxed);
}

bool cg_launch_log_is_idle(void) {
    return cg_order_is_complete(latest_stream, latest_moment);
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
