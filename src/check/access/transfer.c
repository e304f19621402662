#include "check/access/transfer.h"

#include "asan/asan.h"
#include "base/text.h"
#include "canary/bounds.h"
#include "canary/locals.h"
#include "check/access/transfer_use.h"
#include "heap/heap.h"
#include "model/declared.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/services.h"
#include "model/tensor.h"
#include "os/mapping.h"
#include "os/os.h"
#include "report/history.h"
#include "report/summary.h"
#include "report/suppress/suppress.h"
#include <string.h>

CG_THREAD_LOCAL uintptr_t cg_forgiven_overrun;

static bool find_live_block(uintptr_t address, struct cg_block *block) {
    struct cg_place place;
    bool is_found = cg_resolve_quickly(address, &place) || cg_asan_find(address, &place.block);
    *block = place.block;
    return is_found && !block->is_freed;
}

/* A pitch may be the distance between separate blocks, to copy the same part of each. */
static bool takes_one_row_from_each_block(const struct cg_extent *extent,
                                          const struct cg_block *first) {
    if (extent->pitch < first->size || extent->pitch == extent->width || extent->has_slices ||
        extent->span > PTRDIFF_MAX)
        return false;
    for (size_t offset = 0; offset < extent->span; offset += extent->pitch) {
        const struct cg_extent row = cg_extent_linear(extent->start + offset, extent->width);
        struct cg_block block;
        if (!find_live_block(row.start, &block) || block.start != first->start + offset ||
            !cg_extent_fits(&row, &block))
            return false;
    }
    return true;
}

CG_COLD static bool judge_misfit(const struct cg_use *use, const struct cg_block *block) {
    const struct cg_extent *extent = &use->side->extent;
    if (block->is_freed)
        return cg_use_stop(use, CG_COPY_OF_FREED, block);
    if (extent->start < block->start)
        return cg_use_stop(use, CG_COPY_BEFORE_START, block);
    return takes_one_row_from_each_block(extent, block) ||
           cg_use_stop(use, CG_COPY_PAST_END, block);
}

static bool admit_heap(const struct cg_use *use, struct cg_side *side, struct cg_block block) {
    side->space = CG_SPACE_HEAP;
    if (CG_UNLIKELY(!cg_extent_fits(&side->extent, &block))) {
        if (!judge_misfit(use, &block))
            return false;
        if (cg_suppression_was_used())
            cg_forgiven_overrun = side->extent.start;
        return true;
    }
    side->heap_block = block.start;
    return true;
}

/* Mappings that follow one another form one buffer. */
static struct cg_block with_following_mappings(struct cg_block block,
                                               const struct cg_extent *extent) {
    for (const struct cg_cuda_block *next;
         !cg_extent_fits(extent, &block) && (next = cg_cuda_block_at(cg_block_end(&block)));) {
        if (next->kind != CG_CUDA_MAPPED || next->state != CG_CUDA_LIVE)
            break;
        block.size += next->block.size;
    }
    return block;
}

CG_COLD static bool judge_cuda_misfit(const struct cg_use *use,
                                      const struct cg_cuda_block *record) {
    const struct cg_extent *extent = &use->side->extent;
    struct cg_block block = record->kind == CG_CUDA_MAPPED
                                ? with_following_mappings(record->block, extent)
                                : record->block;
    if (cg_extent_fits(extent, &block))
        return true;
    /* A block released by a route that cuguard cannot see may have a larger successor. */
    struct cg_pointer_facts facts = cg_services->describe(extent->start);
    bool is_stale = record->kind == CG_CUDA_DEVICE && facts.space &&
                    (facts.start != record->base || facts.size != record->reserved_bytes);
    return is_stale || judge_misfit(use, &block);
}

static bool admit_cuda(const struct cg_use *use, struct cg_side *side,
                       struct cg_cuda_block *record) {
    side->space = record->block.space;
    side->record = cg_extent_fits(&side->extent, &record->block) ? record : NULL;
    return side->record || judge_cuda_misfit(use, record);
}

/* The probes said no; /proc decides, since they also fail on pages that only user code may fault
 * in. */
CG_COLD static bool judge_inaccessible(const struct cg_use *use) {
    const struct cg_extent *extent = &use->side->extent;
    struct cg_mapping run;
    if (!cg_mapping_run(extent->start, use->is_write, &run))
        return true;
    struct cg_block block = {
        .start = run.start, .size = run.end - run.start, .space = CG_SPACE_MAPPING};
    if (cg_extent_fits(extent, &block) ||
        (cg_run.handles_faults && cg_is_mapped(run.end ? run.end : extent->start)))
        return true;
    if (run.end)
        return cg_use_stop(use, CG_COPY_PAST_END, &block);
    block = cg_block_at(extent->start);
    return block.space && !block.is_freed ? cg_use_stop(use, CG_COPY_TO_READ_ONLY, &block)
                                          : cg_use_stop_wild(use);
}

static bool admit_unbounded(const struct cg_use *use, struct cg_side *side, bool is_watched) {
    const struct cg_extent *extent = &side->extent;
    side->space = cg_services->describe(extent->start).space;
    if (side->space)
        return true; /* the driver checks the bounds of what it knows */
    if (side->claim == CG_CLAIM_DEVICE)
        return true;

    side->space = CG_SPACE_MAPPING;
    bool (*can_use)(uintptr_t) = use->is_write ? cg_is_writable : cg_is_readable;
    uintptr_t last = cg_size_add(extent->start, extent->span - 1);
    bool is_one_page = (extent->start ^ last) < CG_NULL_PAGE_END;
    if ((!can_use(extent->start) || (!is_one_page && !can_use(last))) && !judge_inaccessible(use))
        return false;
    if (!is_watched && !cg_asan_is_present())
        cg_count(CG_COUNT_UNKNOWN_BOUNDS);
    return true;
}

static bool asan_objects(const struct cg_extent *extent, struct cg_block *block) {
    if (cg_asan_allows(extent->start, extent->span) || !cg_asan_find(extent->start, block))
        return false;
    bool is_about_start = cg_block_holds(block, extent->start) || !cg_asan_allows(extent->start, 1);
    return is_about_start && !cg_extent_fits(extent, block);
}

CG_COLD static bool judge_variable(const struct cg_use *use, enum cg_bounds_verdict verdict,
                                   const struct cg_bounds *bounds) {
    static const enum cg_problem problems[] = {[CG_BOUNDS_SUSPECTED] = CG_COPY_PAST_END,
                                               [CG_BOUNDS_PAST_VARIABLE] = CG_COPY_PAST_END,
                                               [CG_BOUNDS_PAST_ROOM] = CG_COPY_PAST_ROOM,
                                               [CG_BOUNDS_RETURNED] = CG_COPY_OF_RETURNED,
                                               [CG_BOUNDS_READ_ONLY] = CG_COPY_TO_READ_ONLY};
    const struct cg_extent *extent = &use->side->extent;
    bool may_span_variables = extent->pitch != extent->width &&
                              extent->pitch >= bounds->block.size &&
                              extent->width <= bounds->block.size;
    if (problems[verdict] == CG_COPY_PAST_END && may_span_variables)
        return true;
    struct cg_finding finding = cg_use_finding(use, problems[verdict], &bounds->block);
    finding.is_address_of_pointer = finding.problem == CG_COPY_PAST_END && bounds->is_pointer;
    finding.strength = verdict == CG_BOUNDS_SUSPECTED ? CG_SUSPECTED : CG_PROVEN;
    cg_use_report(&finding);
    return !finding.stopped || (cg_suppression_was_used() && verdict != CG_BOUNDS_READ_ONLY);
}

static bool owns_memory(const char *type) {
    static const char *const owners[] = {
        "vector<",   "basic_string<", "unique_ptr<",   "shared_ptr<",    "deque<",
        "list<",     "map<",          "set<",          "unordered_map<", "unordered_set<",
        "valarray<", "host_vector<",  "device_vector<"};
    if (!type || !(cg_starts_with(type, "std::") || cg_starts_with(type, "thrust::")) ||
        strstr(type, ">::") || strchr("*&]", type[strlen(type) - 1]))
        return false;
    const char *name = type + strcspn(type, "<");
    while (name[-1] != ':')
        name--;
    for (size_t i = 0; i < CG_COUNT(owners); i++)
        if (cg_starts_with(name, owners[i]))
            return true;
    return strcmp(name, "string") == 0;
}

/* A global's type is dear to learn, so it is asked for only if the variable begins with a pointer.
 */
static bool is_over_owner(const struct cg_use *use, struct cg_block *variable) {
    uintptr_t start = use->side->extent.start;
    if (!use->is_write || use->is_argument || start % sizeof start ||
        !cg_sample(CG_SAMPLE_OWNER, use->call->site, 0))
        return false;
    uintptr_t word = *(const uintptr_t *)start;
    bool may_own = use->side->space == CG_SPACE_STACK || cg_heap_owns(word) ||
                   word - start <= 2 * sizeof word || cg_asan_block_size(word);
    return may_own && cg_bounds_describe(start, variable) && variable->start == start &&
           owns_memory(variable->type);
}

/* Memory that is neither the guarded heap's nor CUDA's. */
CG_NOINLINE static bool admit_other(const struct cg_use *use, struct cg_side *side,
                                    bool is_watched) {
    const struct cg_extent *extent = &side->extent;
    struct cg_bounds bounds = {0};
    if (side->claim == CG_CLAIM_DEVICE)
        return admit_unbounded(use, side, is_watched);
    if (cg_locals_may_exist() && cg_local_find(&use->call->caller, extent->start, &bounds.block)) {
        side->space = CG_SPACE_STACK;
        return cg_extent_fits(extent, &bounds.block) || judge_misfit(use, &bounds.block);
    }
    enum cg_bounds_verdict verdict = cg_bounds_judge(
        &use->call->caller, use->call->site, extent->start, extent->span, use->is_write, &bounds);
    side->space = bounds.block.space;
    if (verdict == CG_BOUNDS_RETURNED && use->is_argument && use->is_write)
        return true; /* the runtime asks for results in its own frames, inside any call */
    if (verdict > CG_BOUNDS_SUSPECTED && verdict != CG_BOUNDS_PAST_ROOM)
        return judge_variable(use, verdict, &bounds);

    struct cg_block block;
    if (asan_objects(extent, &block))
        return verdict == CG_BOUNDS_SUSPECTED
                   ? judge_variable(use, CG_BOUNDS_PAST_VARIABLE, &bounds)
                   : judge_misfit(use, &block);
    if (verdict > CG_BOUNDS_UNKNOWN)
        return judge_variable(use, verdict, &bounds);
    if (verdict == CG_BOUNDS_FIT && is_over_owner(use, &block))
        return cg_use_suspect(use, CG_COPY_OVER_OWNER, &block);
    /* Poison alone is no proof: containers and pools poison memory that they own. */
    if (extent->pitch == extent->width && !extent->has_slices &&
        !cg_asan_allows(extent->start, extent->span) && cg_asan_find(extent->start, &block) &&
        cg_extent_fits(extent, &block) && !cg_use_suspect(use, CG_COPY_OF_POISONED, &block))
        return false;
    if (verdict == CG_BOUNDS_ELSEWHERE)
        return admit_unbounded(use, side, is_watched);
    if (verdict == CG_BOUNDS_UNKNOWN && !is_watched && !cg_asan_is_present())
        cg_count(CG_COUNT_UNKNOWN_BOUNDS);
    return true;
}

/* As when a pool clears its slab. */
CG_COLD static bool takes_whole_block(const struct cg_extent *extent) {
    struct cg_block block;
    return find_live_block(extent->start, &block) && block.start == extent->start &&
           block.size == extent->span;
}

CG_NOINLINE static bool admit_side(const struct cg_call *call, struct cg_side *side,
                                   bool is_write) {
    const struct cg_use use = {call, side, is_write, false};
    uintptr_t start = side->extent.start;
    if (!side->claim || !side->extent.span)
        return true;

    struct cg_place place;
    bool is_known = cg_resolve_quickly(start, &place);
    bool is_declared = place.declared.space;
    if (is_declared && !cg_extent_fits(&side->extent, &place.declared) &&
        !takes_whole_block(&side->extent) && !judge_misfit(&use, &place.declared))
        return false;

    if (is_known)
        return place.record ? admit_cuda(&use, side, place.record)
                            : admit_heap(&use, side, place.block);
    if (place.former && cg_is_still_gone(place.former, start))
        return cg_use_stop(&use, CG_COPY_OF_FREED, &place.former->block);
    return start < CG_NULL_PAGE_END || cg_heap_owns(start) ? cg_use_stop_wild(&use)
                                                           : admit_other(&use, side, is_declared);
}

/* ASan and guarded locals may know narrower bounds than debug information does. */
static bool admit_in_known_local(const struct cg_call *call, struct cg_side *side, bool is_copied) {
    if (side->claim == CG_CLAIM_DEVICE || cg_run.has_asan || cg_locals_may_exist())
        return false;
    enum cg_bounds_verdict verdict =
        cg_bounds_recall(&call->caller, call->site, side->extent.start, side->extent.span);
    if (verdict == CG_BOUNDS_ELSEWHERE)
        return false;
    if (verdict == CG_BOUNDS_UNKNOWN && is_copied)
        cg_count(CG_COUNT_UNKNOWN_BOUNDS);
    side->space = CG_SPACE_STACK;
    return true;
}

/* The usual cases, within a live block or a local. False leaves the side to admit_side. */
CG_INLINE bool admit_quickly(const struct cg_call *call, struct cg_side *side, bool is_copied) {
    if (CG_UNLIKELY(!side->claim || !side->extent.span || cg_declared_any()))
        return false;
    if (cg_heap_owns(side->extent.start)) {
        side->space = CG_SPACE_HEAP;
        side->heap_block = cg_heap_sound_block_around(side->extent.start, side->extent.span);
        return side->has_whole_guards = side->heap_block;
    }
    struct cg_cuda_block *record = cg_cuda_block_at(side->extent.start);
    if (!record)
        return admit_in_known_local(call, side, is_copied);
    if (record->state != CG_CUDA_LIVE || !cg_extent_fits(&side->extent, &record->block))
        return false;
    side->space = record->block.space;
    side->record = record;
    return true;
}

CG_HOT bool cg_transfer_admit(const struct cg_call *call, struct cg_transfer *transfer) {
    return (admit_quickly(call, &transfer->to, true) || admit_side(call, &transfer->to, true)) &&
           (admit_quickly(call, &transfer->from, true) || admit_side(call, &transfer->from, false));
}

CG_HOT bool cg_transfer_admit_part(const struct cg_call *call, struct cg_message_part *part) {
    return admit_quickly(call, &part->side, true) || admit_side(call, &part->side, part->writes);
}

bool cg_transfer_is_scattered(const struct cg_message_part *part) {
    const struct cg_extent element =
        cg_extent_linear(part->side.extent.start, part->scattered_bytes);
    uintptr_t last = element.start + part->side.extent.span - 1;
    const struct cg_block home = cg_block_at(element.start);
    if (home.is_freed)
        return false;
    const struct cg_block first = cg_tensor_or(element.start, &home);
    if (cg_extent_fits(&element, &first))
        return false;
    struct cg_place place;
    bool is_live = cg_resolve_quickly(last, &place) || cg_heap_owns(last)
                       ? !place.block.is_freed && cg_block_holds(&place.block, last)
                       : cg_is_readable(last) || cg_services->describe(last).space;
    if (is_live)
        cg_count(CG_COUNT_UNKNOWN_BOUNDS);
    return is_live;
}

bool cg_transfer_admit_argument(const struct cg_call *call, const void *start, size_t bytes,
                                bool is_write) {
    struct cg_side side = {.claim = CG_CLAIM_HOST,
                           .extent = cg_extent_linear((uintptr_t)start, bytes)};
    struct cg_place place;
    if (!start || !bytes || admit_quickly(call, &side, false))
        return true;
    return cg_resolve_quickly(side.extent.start, &place)
               ? admit_side(call, &side, is_write)
               : admit_other(&(struct cg_use){call, &side, is_write, true}, &side, true);
}

void cg_transfer_repair(void) {
    struct cg_block block;
    struct cg_heap_damage ignored;
    if (cg_heap_find(cg_forgiven_overrun, &block))
        cg_heap_check(&block, &ignored);
    cg_forgiven_overrun = 0;
}
