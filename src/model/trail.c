#include "model/trail.h"

#include "memory/guard.h"

enum {
    STEPS = 2048,
    SNAPSHOTS_A_STEP = CG_SNAPSHOTS / STEPS
};

struct step {
    struct cg_launch_site launch;
    struct cg_marker marker;
    struct snapshot {
        uintptr_t guard;
        const char *contents;
    } snapshots[SNAPSHOTS_A_STEP];
};

static struct cg_lock lock;
static struct step steps[STEPS];
static size_t total;
/* The moment of the latest launch that left the trail, or never entered it, unfinished. */
static struct cg_launch_site lost;

static size_t oldest_locked(void) {
    return total > STEPS ? total - STEPS : 0;
}

static bool is_unfinished(const struct step *step) {
    return !cg_marker_has_landed(step->marker) &&
           !cg_order_is_complete(step->launch.stream, step->launch.last);
}

void cg_trail_add(const struct cg_call *call, const struct cg_launch *launch,
                  const struct cg_launch_site *site) {
    struct step step = {.launch = *site};
    for (size_t i = 0, taken = 0; i < launch->record_count && taken < SNAPSHOTS_A_STEP; i++) {
        const struct cg_block *block = &launch->records[i]->block;
        /* A pool's block may be freed in another stream, with no wait for the snapshot. */
        if (launch->records[i]->kind == CG_CUDA_DEVICE && block->back_guard_bytes)
            step.snapshots[taken++] = (struct snapshot){
                cg_block_end(block), cg_services->snapshot(call, cg_block_end(block))};
    }
    step.marker = cg_services->mark(call);
    cg_lock(&lock);
    struct step *place = &steps[total % STEPS];
    if (!step.marker.slot) {
        lost = *site;
    } else {
        if (total++ >= STEPS && is_unfinished(place))
            lost = place->launch;
        *place = step;
    }
    cg_unlock(&lock);
}

size_t cg_trail_unfinished(struct cg_launch_site *launches, size_t capacity) {
    size_t count = 0;
    cg_lock(&lock);
    for (size_t i = oldest_locked(); i < total && cg_order_is_complete(lost.stream, lost.last);
         i++) {
        const struct step *step = &steps[i % STEPS];
        bool is_first = is_unfinished(step) && count < capacity;
        for (size_t known = 0; is_first && known < count; known++)
            is_first = launches[known].stream != step->launch.stream;
        if (is_first)
            launches[count++] = step->launch;
    }
    cg_unlock(&lock);
    return count;
}

static const char *snapshot_of(const struct step *step, uintptr_t guard) {
    for (size_t i = 0; i < SNAPSHOTS_A_STEP; i++)
        if (step->snapshots[i].guard == guard && cg_marker_has_landed(step->marker))
            return step->snapshots[i].contents;
    return NULL;
}

bool cg_trail_find_damager(const struct cg_cuda_block *record, struct cg_launch_site *launch) {
    bool is_found = false;
    cg_lock(&lock);
    bool was_whole = total <= STEPS || steps[total % STEPS].launch.last < record->whole.moment;
    for (size_t i = oldest_locked(); i < total; i++) {
        const struct step *step = &steps[i % STEPS];
        const char *contents = step->launch.last >= record->born
                                   ? snapshot_of(step, cg_block_end(&record->block))
                                   : NULL;
        if (!contents)
            continue;
        if (!cg_guard_is_whole((uintptr_t)contents, CG_SNAPSHOT_BYTES)) {
            is_found = was_whole;
            *launch = step->launch;
            break;
        }
        was_whole = true;
    }
    cg_unlock(&lock);
    return is_found;
}

void cg_trail_clear(void) {
    cg_lock(&lock);
    total = 0;
    cg_unlock(&lock);
}
