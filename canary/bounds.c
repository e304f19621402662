#include "canary/bounds_parts.h"
#include "os/module.h"
#include "os/os.h"

static enum cg_bounds_verdict judge_global(const struct cg_span *span, struct cg_bounds *bounds) {
    bounds->block.space = CG_SPACE_GLOBAL;
    const struct cg_global *global = cg_symbols_global(span->start, false);
    if (global && !cg_span_passes(span, global->end) && !(span->is_write && global->is_constant))
        return global->is_object ? CG_BOUNDS_FIT : CG_BOUNDS_UNKNOWN;

    struct cg_module module;
    if (!cg_module_of(span->start, &module) || !cg_is_readable(span->start))
        return CG_BOUNDS_ELSEWHERE;
    bool is_read_only = span->is_write && !cg_is_writable(span->start);
    if (global && global->is_object && (is_read_only || cg_span_passes(span, global->end)))
        global = cg_symbols_global(span->start, true);
    bool is_object = global && global->is_object;
    if (is_object)
        cg_bounds_name(bounds, global->start, global->end - global->start, &global->names);
    else
        cg_bounds_name(bounds, span->start, 0, &(struct cg_variable_names){0});

    /* A program that protects its own variables may also handle the faults. */
    if (is_read_only && global && global->is_constant)
        return CG_BOUNDS_READ_ONLY;
    if (is_object && !cg_span_passes(span, global->end))
        return CG_BOUNDS_FIT;
    if (is_object && !global->is_open_ended &&
        !(global->starts_region && span->start == global->start))
        return CG_BOUNDS_PAST_VARIABLE;

    uintptr_t end = cg_align_up(module.end, cg_page_size());
    if (cg_span_passes(span, end))
        return cg_bounds_past_room(bounds, span, module.end, NULL);
    bool (*can_use)(uintptr_t) = span->is_write ? cg_is_writable : cg_is_readable;
    if (!is_read_only && can_use(span->start + span->bytes - 1))
        return CG_BOUNDS_UNKNOWN;
    return CG_BOUNDS_ELSEWHERE; /* to be judged by its pages, like any mapping */
}

static enum cg_bounds_verdict judge_local(const struct cg_caller *caller, cg_site site,
                                          const struct cg_thread *thread,
                                          const struct cg_span *span, struct cg_bounds *bounds) {
    bounds->block.space = CG_SPACE_STACK;
    if (thread == cg_this_thread && cg_bounds_learn_fit(caller, site, span))
        return CG_BOUNDS_FIT;
    uintptr_t top = thread->stack_high;
    /* Another thread's frames change while they are read, so only its stack's end is known. */
    enum cg_bounds_verdict verdict =
        thread == cg_this_thread ? cg_stack_judge(caller, site, span, bounds) : CG_BOUNDS_UNKNOWN;
    if (verdict == CG_BOUNDS_UNKNOWN && top && cg_span_passes(span, top))
        return cg_bounds_past_room(bounds, span, top, NULL);
    return verdict;
}

enum cg_bounds_verdict cg_bounds_judge(const struct cg_caller *caller, cg_site site,
                                       uintptr_t start, size_t bytes, bool is_write,
                                       struct cg_bounds *bounds) {
    const struct cg_span span = {start, bytes, is_write};
    if (CG_UNLIKELY(!cg_this_thread || !cg_this_thread->stack_high))
        cg_thread_learn_stack();
    const struct cg_thread *thread = cg_thread_owning(start);
    bounds->is_pointer = false;
    enum cg_bounds_verdict verdict =
        thread ? judge_local(caller, site, thread, &span, bounds) : judge_global(&span, bounds);
    if (verdict != CG_BOUNDS_FIT && site) {
        enum cg_bounds_verdict own = cg_thread_local_judge(&span, bounds);
        verdict = own == CG_BOUNDS_ELSEWHERE ? verdict : own;
    }
    if (verdict == CG_BOUNDS_ELSEWHERE)
        bounds->block.space = CG_SPACE_UNKNOWN;
    return verdict;
}

bool cg_bounds_describe(uintptr_t address, struct cg_block *block) {
    struct cg_bounds bounds = {.block.space = CG_SPACE_STACK};
    if (cg_thread_owning(address)) {
        struct cg_cursor frame;
        cg_unwind_here(&frame);
        if (!cg_stack_find_frame(&frame, address, &(size_t){0}) ||
            !cg_frame_describe(&frame, address, &bounds))
            return false;
    } else {
        const struct cg_global *global = cg_symbols_global(address, true);
        if (!global || !global->is_object)
            return false;
        bounds.block.space = CG_SPACE_GLOBAL;
        cg_bounds_name(&bounds, global->start, global->end - global->start, &global->names);
    }
    *block = bounds.block;
    return true;
}
