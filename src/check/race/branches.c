/* Memory is cut into pieces at the ends of all uses. The nodes are taken in order, and each use is
 * compared with those that its pieces list. A use takes the place of one that precedes it and can
 * clash with nothing more, so the lists stay short. */
#include "check/race/branches.h"

#include "check/race/branches_verdict.h"
#include "model/cuda_block.h"
#include "os/os.h"
#include <stdlib.h>

/* The search is cut short past these. */
enum {
    STEPS_AN_ELEMENT = 128, /* a node or an edge */
    ENTRIES_A_USE = 8,
    SPARE_STEPS = 1 << 20,
    SPARE_ENTRIES = 1 << 16
};

struct piece {
    uintptr_t start;
    uint32_t lists[CG_USE_KINDS];
};

struct entry {
    uint32_t use, next; /* entry 0 is none */
};

struct search {
    const struct cg_graph *graph;
    struct cg_paths paths;
    struct cg_node_use *uses;
    struct piece *pieces;
    struct entry *entries;
    size_t use_count, piece_count, entry_count, entry_limit;
    uint64_t step_limit;
    bool has_met_gate;
    enum cg_strength strength; /* of the race between the next two */
    const struct cg_node_use *one, *other;
};

static void add_use(struct search *search, uint32_t node, enum cg_use_kind kind,
                    struct cg_extent extent) {
    if (!extent.span || extent.span >= SIZE_MAX - extent.start)
        return;
    search->uses[search->use_count++] = (struct cg_node_use){node, kind, extent};
    search->pieces[search->piece_count++].start = extent.start;
    if (kind < CG_KERNEL_MAY_WRITE) /* a copy that covers a kernel's use covers its start */
        search->pieces[search->piece_count++].start = extent.start + extent.span;
}

/* Such a pointer may be the end of the range that the lower one begins. */
static bool follows_another(const struct cg_node_kernel *kernel, uintptr_t pointer,
                            const struct cg_block *block) {
    for (size_t i = 0; i < kernel->count; i++)
        if (kernel->pointers[i] >= block->start && kernel->pointers[i] < pointer)
            return true;
    return false;
}

static void add_kernel_uses(struct search *search, uint32_t node) {
    const struct cg_node_kernel *kernel = &search->graph->nodes[node].kernel;
    for (size_t i = 0; i < kernel->count; i++) {
        uintptr_t pointer = kernel->pointers[i];
        const struct cg_cuda_block *record = cg_cuda_block_at(pointer);
        if (!record || record->state != CG_CUDA_LIVE || !cg_block_holds(&record->block, pointer) ||
            kernel->shows_no_use >> i & 1 || follows_another(kernel, pointer, &record->block))
            continue;
        add_use(search, node, kernel->may_write >> i & 1 ? CG_KERNEL_MAY_WRITE : CG_KERNEL_MAY_READ,
                cg_extent_linear(pointer, record->block.start + record->block.size - pointer));
    }
}

static int by_start(const void *one, const void *other) {
    uintptr_t a = ((const struct piece *)one)->start, b = ((const struct piece *)other)->start;
    return (a > b) - (a < b);
}

static void list_uses(struct search *search) {
    for (size_t i = 0; i < search->paths.count; i++) {
        uint32_t index = search->paths.order[i];
        const struct cg_graph_node *node = &search->graph->nodes[index];
        if (cg_node_acts_as(node) == CG_NODE_COPY) {
            add_use(search, index, CG_COPY_READS, node->copy.from);
            add_use(search, index, CG_COPY_WRITES, node->copy.to);
        } else if (cg_node_acts_as(node) == CG_NODE_KERNEL) {
            add_kernel_uses(search, index);
        }
    }
    qsort(search->pieces, search->piece_count, sizeof *search->pieces, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < search->piece_count; i++)
        if (!kept || search->pieces[i].start != search->pieces[kept - 1].start)
            search->pieces[kept++] = search->pieces[i];
    search->piece_count = kept;
}

static bool goes_on(const struct search *search) {
    return search->strength < CG_PROVEN && search->paths.steps < search->step_limit &&
           search->entry_count < search->entry_limit;
}

static bool may_clash(enum cg_use_kind one, enum cg_use_kind other) {
    return one == CG_COPY_WRITES || other == CG_COPY_WRITES ||
           (one == CG_COPY_READS && other == CG_KERNEL_MAY_WRITE) ||
           (one == CG_KERNEL_MAY_WRITE && other == CG_COPY_READS);
}

static void judge(struct search *search, const struct cg_node_use *use,
                  const struct cg_node_use *earlier) {
    bool has_kernel = cg_max(use->kind, earlier->kind) >= CG_KERNEL_MAY_WRITE;
    if ((has_kernel && search->strength) || !cg_uses_clash(search->graph, use, earlier).span)
        return;
    enum cg_strength strength = cg_uses_judge(search->graph, &search->paths, use, earlier);
    search->has_met_gate |= strength == CG_REMARK;
    if (strength > search->strength) {
        search->strength = strength;
        search->one = use;
        search->other = earlier;
    }
}

static bool is_gapless(const struct cg_node_use *use) {
    return use->extent.width == use->extent.span;
}

static void compare(struct search *search, const struct cg_node_use *use, uint32_t *link) {
    while (*link && goes_on(search)) {
        struct entry *entry = &search->entries[*link];
        const struct cg_node_use *earlier = &search->uses[entry->use];
        bool is_ordered = cg_path_leads(&search->paths, earlier->node, use->node);
        if (!is_ordered)
            judge(search, use, earlier);
        if (is_ordered && use->kind == CG_COPY_WRITES && is_gapless(use))
            *link = entry->next;
        else
            link = &entry->next;
    }
}

static bool repeats(const struct cg_extent *one, const struct cg_extent *other) {
    return one->start == other->start && one->span == other->span && one->width == other->width &&
           one->pitch == other->pitch && one->rows == other->rows;
}

static void enter(struct search *search, uint32_t index, uint32_t *list) {
    const struct cg_node_use *use = &search->uses[index];
    struct entry *latest = &search->entries[*list];
    const struct cg_node_use *earlier = &search->uses[latest->use];
    search->paths.steps++;
    if (*list && (is_gapless(use) || repeats(&use->extent, &earlier->extent)) &&
        cg_path_leads(&search->paths, earlier->node, use->node)) {
        latest->use = index;
    } else {
        search->entries[++search->entry_count] = (struct entry){index, *list};
        *list = (uint32_t)search->entry_count;
    }
}

static void take_use(struct search *search, uint32_t index) {
    const struct cg_node_use *use = &search->uses[index];
    uintptr_t end = use->extent.start + (use->kind < CG_KERNEL_MAY_WRITE ? use->extent.span : 1);
    for (struct piece *piece = bsearch(&(struct piece){.start = use->extent.start}, search->pieces,
                                       search->piece_count, sizeof *piece, by_start);
         piece < search->pieces + search->piece_count && piece->start < end && goes_on(search);
         piece++) {
        for (enum cg_use_kind kind = 0; kind < CG_USE_KINDS; kind++)
            if (may_clash(use->kind, kind))
                compare(search, use, &piece->lists[kind]);
        enter(search, index, &piece->lists[use->kind]);
    }
}

static size_t most_uses(const struct cg_graph *graph) {
    size_t count = 0;
    for (const struct cg_graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++)
        count += node->kind == CG_NODE_KERNEL ? node->kernel.count : 2;
    return count;
}

/* False if some pair of nodes was left undecided. */
static bool search_graph(const struct cg_call *call, struct search *search) {
    const struct cg_graph *graph = search->graph;
    size_t room = most_uses(graph);
    search->step_limit = SPARE_STEPS + STEPS_AN_ELEMENT * (graph->node_count + graph->edge_count);
    search->entry_limit = SPARE_ENTRIES + ENTRIES_A_USE * room;
    size_t bytes = room * (sizeof *search->uses + 2 * sizeof *search->pieces) +
                   (search->entry_limit + 1) * sizeof *search->entries;
    search->uses = cg_pages_map(bytes);
    if (!search->uses)
        return false;
    search->pieces = (struct piece *)(search->uses + room);
    search->entries = (struct entry *)(search->pieces + 2 * room);
    list_uses(search);
    for (uint32_t i = 0; i < search->use_count && goes_on(search); i++)
        take_use(search, i);
    if (search->strength)
        cg_uses_report(call, graph, search->one, search->other, search->strength);
    cg_pages_unmap(search->uses, bytes);
    return search->strength == CG_PROVEN || (goes_on(search) && !search->has_met_gate);
}

void cg_branches_check(const struct cg_call *call, const struct cg_graph *graph) {
    struct search search = {.graph = graph};
    bool is_open = cg_paths_open(&search.paths, graph);
    if (!is_open || !search_graph(call, &search))
        cg_count(CG_COUNT_UNCHECKED_BRANCHES);
    if (is_open)
        cg_paths_close(&search.paths);
}
