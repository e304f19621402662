#include "report/prospect.h"

#include "report/pinpoint.h"
#include "report/stack.h"
#include "report/summary.h"

static bool has_trap_fired;

static bool is_pinpointed_access(const struct cg_finding *finding) {
    return (finding->problem == CG_ACCESS_OUTSIDE_BLOCK ||
            finding->problem == CG_ACCESS_TO_FREED) &&
           cg_pinpoint_wants(finding->buffer.allocated, finding->buffer.size);
}

void cg_prospect_note(const struct cg_finding *finding) {
    has_trap_fired |= is_pinpointed_access(finding);
}

static bool can_be_trapped(const struct cg_finding *finding) {
    enum cg_space space = finding->buffer.space;
    return !finding->is_declared && !cg_run.has_asan &&
           (space == CG_SPACE_PINNED || space == CG_SPACE_MANAGED ||
            (space == CG_SPACE_HEAP && !cg_run.malloc_owner));
}

static enum cg_prospect judge(const struct cg_finding *finding, struct cg_text *value) {
    if (is_pinpointed_access(finding)) {
        cg_pinpoint_format(value, &cg_pinpoint);
        return CG_PROSPECT_MET;
    }
    enum cg_problem problem = finding->problem;
    if (problem == CG_LOCAL_DAMAGED || problem == CG_FRAME_SMASHED ||
        problem == CG_RETURNED_TO_GARBAGE || problem == CG_LIBC_SAW_SMASH)
        return CG_PROSPECT_NONE;
    if (problem != CG_GUARD_DAMAGED && problem != CG_FREED_BLOCK_DAMAGED)
        return CG_PROSPECT_NEEDLESS;

    const struct cg_block *block = &finding->buffer;
    const struct cg_frame *frame =
        cg_stack_of_block(cg_site_native(block->allocated), block->space).frames[0];
    if (!can_be_trapped(finding) || !frame->module)
        return CG_PROSPECT_NONE;
    struct cg_pinpoint site = {.is_before = finding->damage.first < block->start,
                               .bytes = block->size,
                               .offset = frame->offset};
    bool is_named =
        cg_pinpoint_wants(block->allocated, block->size) && site.is_before == cg_pinpoint.is_before;
    if (is_named && has_trap_fired)
        return CG_PROSPECT_NEEDLESS;
    struct cg_text module = cg_text_in(site.module, sizeof site.module);
    cg_text_put(&module, cg_base_name(frame->module));
    cg_pinpoint_format(value, &site);
    return is_named ? CG_PROSPECT_MISSED : CG_PROSPECT_GOOD;
}

enum cg_prospect cg_prospect_of(const struct cg_finding *finding, const char **site) {
    static char buffer[CG_PINPOINT_VALUE_BYTES];
    struct cg_text value = cg_text_in(buffer, sizeof buffer);
    *site = buffer;
    return judge(finding, &value);
}
