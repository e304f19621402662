/* What a trapped load or store proves. A store outside a block is a finding. Tuned code reads past
 * ends on purpose, so a load must lie wholly outside, and is only suspected if it could be such
 * code's. */
#include "check/access/trap.h"

#include "memory/guard.h"
#include "model/explained.h"
#include "model/resolve.h"
#include "model/touch.h"
#include "os/arch.h"
#include "os/os.h"
#include "report/report.h"
#include "trap/step.h"
#include "trap/watchpoints.h"

enum {
    WIDEST_STORE = 64
};

static void report(const struct cg_touch *touch, const struct cg_block *block, bool is_proven) {
    bool is_in_freed = block->is_freed && cg_block_holds(block, touch->access.start);
    if (touch->access.kind == CG_ACCESS_WRITE) {
        cg_damage_explain(block);
        cg_stores_trapped++;
    }
    cg_report(
        &(struct cg_finding){.problem = is_in_freed ? CG_ACCESS_TO_FREED : CG_ACCESS_OUTSIDE_BLOCK,
                             .origin = CG_ORIGIN_HOST,
                             .strength = is_proven ? CG_PROVEN : CG_SUSPECTED,
                             .at = touch->site,
                             .access = touch->access,
                             .buffer = *block});
}

static bool is_live(uintptr_t address) {
    struct cg_place place;
    return cg_resolve_quickly(address, &place) && !place.block.is_freed &&
           cg_block_holds(&place.block, address);
}

/* Its two ends would not tell: a vector may span a small block. */
static bool is_wholly_outside(const struct cg_access *access) {
    for (size_t i = 0; i < cg_max(access->bytes, 1); i++)
        if (!access->start || is_live(access->start + i))
            return false;
    return true;
}

/* A store that began inside is reported by the part that was not. */
static void report_store(struct cg_touch touch, const struct cg_block *block,
                         const struct cg_damage *damage) {
    struct cg_access *access = &touch.access;
    if (!is_wholly_outside(access))
        *access = (struct cg_access){damage->first, damage->last - damage->first + 1, 0};
    access->kind = CG_ACCESS_WRITE;
    report(&touch, block, true);
}

static void judge_fault(const void *argument) {
    const struct cg_crash *trap = argument;
    struct cg_touch touch = cg_touch_at(trap);
    struct cg_place place;
    if (touch.may_fault_idly || !cg_resolve_quickly(trap->access.start, &place))
        return;
    if (touch.access.kind == CG_ACCESS_WRITE) {
        if (!is_wholly_outside(&touch.access))
            touch.access = trap->access;
        report(&touch, &place.block, true);
    } else if (is_wholly_outside(&touch.access)) {
        report(&touch, &place.block, cg_touch_has_line(&touch));
    }
}

/* Within a block's own page, tuned code may read whole vectors that lie outside. */
static void judge_load_beside(const struct cg_touch *touch, const struct cg_block *block) {
    report(touch, block, touch->is_scalar && cg_touch_has_line(touch));
}

static void judge_stepped_load(const void *argument) {
    const struct cg_crash *trap = argument;
    const struct cg_touch touch = cg_touch_at(trap);
    struct cg_place place;
    if (is_wholly_outside(&touch.access) && cg_resolve_quickly(touch.access.start, &place))
        judge_load_beside(&touch, &place.block);
}

struct step {
    const struct cg_crash *trap;
    struct cg_step step;
    struct cg_block block;
    struct cg_damage damage;
};

static void judge_step(const void *argument) {
    const struct step *step = argument;
    const struct cg_touch touch = {.site =
                                       cg_site_of_signal_from(step->trap->context, step->step.pc)};
    report_store(touch, &step->block, &step->damage);
}

/* Whether the guard that lies within a store's reach of the address has changed. */
static bool find_damage_near(struct cg_page_trap *pages, const struct cg_block *block,
                             uintptr_t address, struct cg_damage *damage) {
    bool is_before = address < block->start;
    uintptr_t guard = is_before ? block->start - block->front_guard_bytes : cg_block_end(block);
    uintptr_t guard_end = is_before ? block->start : guard + block->back_guard_bytes;
    uintptr_t start = cg_max(address, guard), end = cg_min(address + WIDEST_STORE, guard_end);
    if (start >= end)
        return false;
    cg_page_trap_pause(pages);
    bool is_damaged = cg_guard_find_damage(start, end - start, (const void *)start, damage);
    cg_page_trap_resume(pages);
    return is_damaged;
}

bool cg_traps_explain_step(const struct cg_crash *trap) {
    struct step step = {.trap = trap};
    struct cg_place place;
    if (!cg_step_end((void *)trap->context, &step.step))
        return false;
    struct cg_page_trap *pages = cg_page_trap_near(step.step.address);
    if (!step.step.is_store || !pages || !cg_touch_is_programs(trap) ||
        !cg_resolve_quickly(step.step.address, &place) || place.block.is_freed)
        return true;
    step.block = place.block;
    if (find_damage_near(pages, &step.block, step.step.address, &step.damage)) {
        cg_page_trap_lift(pages);
        cg_touch_judge(judge_step, &step);
    }
    return true;
}

struct hit {
    const struct cg_crash *trap;
    struct cg_watchpoint watchpoint;
    struct cg_block block;
    struct cg_damage damage; /* of the watched bytes, if any */
};

/* Two blocks may share a guard, and the nearer gets the blame. */
static struct cg_block nearest_block(const struct hit *hit, uintptr_t address) {
    struct cg_place place;
    return cg_resolve_quickly(address, &place) && !place.block.is_freed ? place.block : hit->block;
}

static void judge_hit(const void *argument) {
    const struct hit *hit = argument;
    const struct cg_watchpoint *watchpoint = &hit->watchpoint;
    const struct cg_touch touch =
        cg_touch_before(hit->trap, watchpoint->address, watchpoint->bytes);
    enum cg_access_kind kind = touch.access.kind;
    /* A kernel may have changed the guard of a block of CUDA's. */
    if (hit->damage.first &&
        (kind == CG_ACCESS_WRITE || (!kind && hit->block.space == CG_SPACE_HEAP))) {
        const struct cg_block block = nearest_block(hit, hit->damage.first);
        cg_watchpoints_lift(watchpoint->owner);
        report_store(touch, &block, &hit->damage);
    } else if (kind == CG_ACCESS_READ && is_wholly_outside(&touch.access) &&
               !cg_is_libc_code(cg_context_pc(hit->trap->context))) {
        const struct cg_block block = nearest_block(hit, touch.access.start);
        cg_watchpoints_lift(watchpoint->owner);
        judge_load_beside(&touch, &block);
    }
}

void cg_traps_explain_hit(const struct cg_crash *trap, struct cg_watchpoint watchpoint) {
    struct hit hit = {.trap = trap, .watchpoint = watchpoint};
    struct cg_place place;
    if (!cg_resolve_quickly(watchpoint.owner, &place) || place.block.is_freed ||
        place.block.start != watchpoint.owner || is_live(watchpoint.address) ||
        !cg_touch_is_programs(trap))
        return;
    hit.block = place.block;
    /* Reading the guard fires the watchpoint again, and the program's signal stack may have no room
     * for a second frame. The handler's return restores the mask. */
    cg_signals_block_all();
    if (cg_guard_find_damage(watchpoint.address, watchpoint.bytes, (const void *)watchpoint.address,
                             &hit.damage) ||
        !cg_is_libc_code(cg_context_pc(trap->context)))
        cg_touch_judge(judge_hit, &hit);
}

bool cg_traps_explain_fault(const struct cg_crash *trap) {
    uintptr_t address = trap->access.start;
    struct cg_page_trap *pages = cg_page_trap_near(address);
    if (!pages || !pages->end)
        return false;
    enum cg_page_trap_kind kind =
        cg_page_trap_covers(pages, address) ? pages->kind : CG_TRAP_LIFTED;
    bool is_store = trap->access.kind == CG_ACCESS_WRITE;
    if (address == cg_context_pc(trap->context))
        return false; /* a jump, which no lifting would help */
    if (kind >= CG_TRAP_STORES) {
        if (!is_store && !is_live(address) && cg_touch_is_programs(trap) &&
            !cg_is_libc_code(cg_context_pc(trap->context)))
            cg_touch_judge(judge_stepped_load, trap);
        cg_step_begin(pages, (struct cg_step){cg_context_pc(trap->context), address, is_store},
                      (void *)trap->context);
        return true;
    }
    if (kind == CG_TRAP_ANY_ACCESS) {
        if (cg_touch_is_programs(trap))
            cg_touch_judge(judge_fault, trap);
        cg_page_trap_lift(pages);
    }
    /* Another thread may have lifted the trap since the fault, and even have set it again. */
    return (is_store ? cg_is_writable(address) : cg_is_readable(address)) ||
           (pages->kind && cg_page_trap_covers(pages, address));
}
