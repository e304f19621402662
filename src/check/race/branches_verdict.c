#include "check/race/branches_verdict.h"

#include "model/resolve.h"
#include "report/report.h"

static bool is_kernels(const struct cg_node_use *use) {
    return use->kind >= CG_KERNEL_MAY_WRITE;
}

/* Where the byte that a copy puts at the address comes from. */
static uintptr_t source_of(const struct cg_node_copy *copy, uintptr_t address) {
    const struct cg_extent *to = &copy->to, *from = &copy->from;
    size_t row = (address - to->start) / to->pitch;
    if (to->has_slices)
        row = row / to->slice_rows * to->rows + row % to->slice_rows;
    size_t index = row * to->width + (address - to->start) % to->pitch;
    row = index / from->width;
    if (from->has_slices)
        row = row / from->rows * from->slice_rows + row % from->rows;
    return from->start + row * from->pitch + index % from->width;
}

static bool may_write_alike(const struct cg_node_copy *one, const struct cg_node_copy *other,
                            uintptr_t address) {
    if (one->is_memset || other->is_memset)
        return one->is_memset && other->is_memset && one->pattern == other->pattern;
    if (!one->from.span || !other->from.span) /* from an array */
        return !one->from.span && !other->from.span;
    return source_of(one, address) == source_of(other, address);
}

struct cg_extent cg_uses_clash(const struct cg_graph *graph, const struct cg_node_use *one,
                               const struct cg_node_use *other) {
    const struct cg_extent shared = cg_extents_shared(&one->extent, &other->extent);
    bool is_harmless = !shared.span;
    if (is_kernels(one) || is_kernels(other))
        is_harmless |= shared.span < (is_kernels(one) ? one : other)->extent.span;
    else if (shared.span && one->kind == CG_COPY_WRITES && other->kind == CG_COPY_WRITES)
        is_harmless = may_write_alike(&graph->nodes[one->node].copy,
                                      &graph->nodes[other->node].copy, shared.start);
    return is_harmless ? (struct cg_extent){0} : shared;
}

/* Whether the kernel could poll what the copy writes. */
static bool may_see(const struct cg_node_kernel *kernel, const struct cg_extent *written,
                    const struct cg_block *block) {
    for (size_t i = 0; i < kernel->count; i++)
        if (kernel->pointers[i] - block->start < block->size ||
            kernel->pointers[i] - written->start < written->span)
            return true;
    return kernel->has_unlisted;
}

/* For `late` to follow `early` unseen, something ahead of it alone must wait: for work that follows
 * `early` alone, or for the very bytes that `early` writes. */
static enum cg_strength rule_out_order(const struct cg_graph *graph, struct cg_paths *paths,
                                       uint32_t early, uint32_t late) {
    const struct cg_extent written = graph->nodes[early].kind == CG_NODE_COPY
                                         ? graph->nodes[early].copy.to
                                         : (struct cg_extent){0};
    const struct cg_block block = written.span ? cg_block_at(written.start) : (struct cg_block){0};
    bool may_spin = false, may_be_signalled = false;
    cg_paths_mark(paths, early, late);
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct cg_graph_node *node = &graph->nodes[i];
        enum cg_node_kind kind = cg_node_acts_as(node);
        uint32_t marks = paths->nodes[i].marks;
        bool may_wait =
            marks & CG_BEFORE_OTHER && (!(marks & CG_BEFORE_ONE) || node->is_overlapped);
        if (may_wait && kind == CG_NODE_GATE)
            return CG_REMARK;
        if (may_wait && kind == CG_NODE_KERNEL) {
            may_spin = true;
            may_be_signalled |= may_see(&node->kernel, &written, &block);
        }
        may_be_signalled |=
            i != early && kind != CG_NODE_IDLE && marks & CG_AFTER_ONE && !(marks & CG_AFTER_OTHER);
    }
    return may_spin && may_be_signalled ? CG_SUSPECTED : CG_PROVEN;
}

enum cg_strength cg_uses_judge(const struct cg_graph *graph, struct cg_paths *paths,
                               const struct cg_node_use *one, const struct cg_node_use *other) {
    size_t strength = cg_min(rule_out_order(graph, paths, one->node, other->node),
                             rule_out_order(graph, paths, other->node, one->node));
    return cg_min(strength, is_kernels(one) || is_kernels(other) ? CG_SUSPECTED : CG_PROVEN);
}

static struct cg_racer racer_of(const struct cg_node_use *use) {
    static const enum cg_deed deeds[] = {[CG_COPY_WRITES] = CG_WRITES,
                                         [CG_COPY_READS] = CG_READS,
                                         [CG_KERNEL_MAY_WRITE] = CG_MAY_WRITE,
                                         [CG_KERNEL_MAY_READ] = CG_READS};
    return (struct cg_racer){.deed = deeds[use->kind], .is_kernel = is_kernels(use)};
}

static struct cg_related origin_of(const struct cg_graph_node *node, enum cg_role role) {
    return (struct cg_related){.role = role,
                               .entry = node->entry,
                               .site = node->site,
                               .kernel = node->kind == CG_NODE_KERNEL ? node->kernel.name : NULL};
}

void cg_uses_report(const struct cg_call *call, const struct cg_graph *graph,
                    const struct cg_node_use *one, const struct cg_node_use *other,
                    enum cg_strength strength) {
    const struct cg_extent shared = cg_uses_clash(graph, one, other);
    struct cg_finding finding = cg_finding_at(call, CG_BRANCH_RACE);
    finding.strength = strength;
    finding.race_doubt = strength == CG_PROVEN ? CG_RACE_IS_SURE : CG_RACE_KERNEL_MAY_GATE;
    finding.buffer = cg_block_at(shared.start);
    finding.access =
        (struct cg_access){shared.start, finding.buffer.size ? shared.span : 0,
                           racer_of(one).deed == CG_READS ? CG_ACCESS_READ : CG_ACCESS_WRITE};
    finding.racers[0] = racer_of(one);
    finding.racers[1] = racer_of(other);
    cg_finding_relate(&finding, origin_of(&graph->nodes[one->node], CG_ROLE_RECORDED));
    cg_finding_relate(&finding, origin_of(&graph->nodes[other->node], CG_ROLE_OTHER_WORK));
    cg_report(&finding);
}
