/* Finds the frame that a span starts in, or shows that its frame has returned. */
#include "base/text.h"
#include "canary/bounds_parts.h"
#include "os/module.h"
#include "os/os.h"
#include <string.h>

enum {
    MAX_RUNTIME_FRAMES = 10
};

bool cg_is_runtime_copy(const char *function) {
    static const char *const shapes[] = {
        "",           "2D",      "3D",        "Peer",      "3DPeer",      "ToSymbol",
        "FromSymbol", "ToArray", "FromArray", "2DToArray", "2DFromArray",
    };
    static const char *const endings[] = {"", "_ptds", "Async", "Async_ptsz"};
    if (!function || !cg_starts_with(function, "cudaMemcpy"))
        return false;
    const char *rest = function + strlen("cudaMemcpy");
    for (size_t i = 0; i < CG_COUNT(shapes); i++)
        for (size_t j = 0; cg_starts_with(rest, shapes[i]) && j < CG_COUNT(endings); j++)
            if (strcmp(rest + strlen(shapes[i]), endings[j]) == 0)
                return true;
    return false;
}

/* Whether the address lies in the frames that the program's call to the runtime has pushed. */
static bool is_inside_runtime_copy(struct cg_cursor frame, uintptr_t address) {
    for (int depth = 0; depth < MAX_RUNTIME_FRAMES && frame.cfa; depth++) {
        const struct cg_slots *table = cg_symbols_slots(cg_unwind_instruction(&frame));
        if (table->count)
            break;
        if (cg_is_runtime_copy(table->function) ||
            (table->function && strcmp(table->function, "cudaLaunchKernel") == 0))
            return address < frame.cfa;
        if (!cg_unwind_step(&frame))
            break;
    }
    return false;
}

static bool is_in_libc(uintptr_t instruction) {
    struct cg_module module;
    return cg_module_of(instruction, &module) &&
           cg_starts_with(cg_base_name(module.path), "libc.so");
}

/* A coroutine or a signal handler may run in a local array, with live frames below it. The frames
 * are the thread's own if they lead, unbroken, to where libc started it. */
static bool has_unbroken_frames(struct cg_cursor frame) {
    if (!cg_is_on_own_stack(frame.sp))
        return false;
    uintptr_t previous = 0;
    for (uintptr_t pc = frame.pc, sp = frame.sp; cg_unwind_step(&frame);
         pc = frame.pc, sp = frame.sp) {
        if (frame.is_interrupted || frame.sp < sp)
            return false;
        previous = pc;
    }
    return frame.function && !cg_unwind_return_slot(&frame) && is_in_libc(previous);
}

static enum cg_bounds_verdict returned(const struct cg_span *span, struct cg_bounds *bounds) {
    cg_bounds_name(bounds, span->start, 0, &(struct cg_variable_names){0});
    bounds->block.is_freed = true;
    return CG_BOUNDS_RETURNED;
}

enum cg_bounds_verdict cg_stack_judge(const struct cg_caller *caller, cg_site site,
                                      const struct cg_span *span, struct cg_bounds *bounds) {
    CG_KEEP_ERRNO;
    /* A walk from here knows every register, and a variable's place or size may be in any. */
    struct cg_cursor innermost;
    cg_unwind_here(&innermost);
    while (innermost.sp < caller->sp && cg_unwind_step(&innermost))
        ;
    if (innermost.sp != caller->sp || innermost.pc != caller->pc)
        cg_unwind_from_caller(&innermost, caller);

    struct cg_cursor frame = innermost, callee;
    size_t depth = 0;
    do {
        if (cg_frame_holds(&frame, span->start)) {
            if (is_inside_runtime_copy(innermost, span->start))
                return returned(span, bounds);
            enum cg_bounds_verdict verdict =
                cg_frame_judge(&frame, depth ? &callee : NULL, span, bounds);
            if (verdict == CG_BOUNDS_UNKNOWN && cg_frame_is_fixed(&frame) &&
                (!depth || cg_frame_is_fixed(&callee)))
                cg_bounds_remember(caller, site, &frame, depth, span, verdict);
            return verdict;
        }
        callee = frame;
        depth++;
    } while (cg_unwind_step(&frame));

    if (span->start < innermost.sp && !cg_is_mapped(span->start))
        return CG_BOUNDS_ELSEWHERE;
    if (span->start < innermost.sp && has_unbroken_frames(innermost))
        return returned(span, bounds);
    return CG_BOUNDS_UNKNOWN;
}
