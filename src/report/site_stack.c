#include "report/site_stack.h"

#include "unwind/python.h"

struct merger {
    const struct cg_frame **all;
    size_t count;
    uint64_t python; /* the frames that are yet to be placed */
};

static void put(struct merger *merger, const struct cg_frame *frame) {
    if (merger->count < CG_RAW_FRAMES)
        merger->all[merger->count++] = frame;
}

static void put_python(struct merger *merger, bool wants_all) {
    for (const struct cg_python_step *step; (step = cg_python_step_of(merger->python));) {
        merger->python = step->rest;
        if (step->frame)
            put(merger, step->frame);
        if (step->was_called_natively && !wants_all)
            break;
    }
}

/* Each frame of the evaluation loop runs some of the Python frames. The rest belong to loops that
 * have no name, or that lie beyond the native frames which were kept. */
size_t cg_stack_all_frames(const struct cg_frame *all[CG_RAW_FRAMES], cg_site site) {
    struct merger merger = {all, 0, cg_site_python(site)};
    const uintptr_t *addresses = NULL;
    size_t depth = cg_site_frames(site, &addresses);
    for (size_t i = 0; i < depth; i++) {
        const struct cg_frame *frames = NULL;
        size_t count = cg_symbols_frames(addresses[i], &frames);
        for (const struct cg_frame *frame = frames; frame < frames + count; frame++) {
            if (frame->name && cg_starts_with(frame->name, "_PyEval_EvalFrameDefault"))
                put_python(&merger, false);
            else if (cg_frame_is_outermost(frame))
                put_python(&merger, true);
            put(&merger, frame);
        }
    }
    put_python(&merger, true);
    return merger.count;
}

struct cg_stack cg_stack_of(cg_site site, const char *entry) {
    struct cg_stack stack;
    const struct cg_frame *all[CG_RAW_FRAMES];
    cg_stack_select(&stack, all, cg_stack_all_frames(all, site), entry);
    return stack;
}

struct cg_stack cg_stack_within(cg_site site, const struct cg_stack *stack) {
    const struct cg_frame *all[CG_RAW_FRAMES];
    struct cg_stack within = {0};
    size_t count = cg_site_python(site) ? cg_stack_all_frames(all, site) : 0;
    for (size_t i = 0; i < count && all[i] != stack->frames[0]; i++)
        if (within.count < CG_STACK_FRAMES && all[i]->file && cg_frame_is_installed(all[i]))
            within.frames[within.count++] = all[i];
    return within;
}

struct cg_bug cg_finding_bug(const struct cg_finding *finding) {
    const struct cg_block *buffer = &finding->buffer;
    const struct cg_stack at = cg_stack_of(finding->at, finding->entry);
    const struct cg_stack allocated = cg_stack_of_block(buffer->allocated, buffer->space);
    return cg_bug_of(&(struct cg_bug_facts){.kind = cg_kind_names[finding->problem],
                                            .variable = buffer->name,
                                            .function = buffer->function,
                                            .error_name = finding->error ? finding->error_name : "",
                                            .is_note = cg_is_note(finding),
                                            .is_damage = finding->damage.first,
                                            .at = &at,
                                            .allocated = &allocated});
}

bool cg_site_is_cut(cg_site site) {
    const uintptr_t *addresses = NULL;
    return cg_site_frames(site, &addresses) == 1 && !cg_site_python(site);
}
