#include "report/site_stack.h"

size_t cg_stack_all_frames(const struct cg_frame *all[CG_RAW_FRAMES], cg_site site) {
    size_t total = 0;
    const uintptr_t *addresses = NULL;
    size_t depth = cg_site_frames(site, &addresses);
    for (size_t i = 0; i < depth; i++) {
        const struct cg_frame *frames = NULL;
        size_t count = cg_symbols_frames(addresses[i], &frames);
        for (size_t j = 0; j < count && total < CG_RAW_FRAMES; j++)
            all[total++] = &frames[j];
    }
    return total;
}

struct cg_stack cg_stack_of(cg_site site, const char *entry) {
    struct cg_stack stack;
    const struct cg_frame *all[CG_RAW_FRAMES];
    cg_stack_select(&stack, all, cg_stack_all_frames(all, site), entry);
    return stack;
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
    return cg_site_frames(site, &addresses) == 1;
}
