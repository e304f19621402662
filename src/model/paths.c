#include "model/paths.h"

#include "os/os.h"

#define FOR_EACH_EDGE(edge, paths, node)                                                           \
    for (const struct cg_path_edge *edge = &(paths)->edges[(node)->first_edge];                    \
         (edge) != (paths)->edges; (edge) = &(paths)->edges[(edge)->next])

/* Takes the lane that was used last, which leaves the others to the branches that they serve. */
static void choose_lane(struct cg_path_node *node, uint32_t ends[CG_LANES]) {
    node->lane = CG_LANES;
    for (uint32_t lane = 0; lane < CG_LANES; lane++)
        if (node->last_ranks[lane] == ends[lane] &&
            (node->lane == CG_LANES || ends[lane] > ends[node->lane]))
            node->lane = lane;
    if (node->lane < CG_LANES)
        node->last_ranks[node->lane] = ends[node->lane] = node->rank;
}

static void place_nodes(struct cg_paths *paths, size_t node_count) {
    uint32_t ends[CG_LANES] = {0};
    for (uint32_t i = 0; i < node_count; i++)
        if (!paths->nodes[i].unplaced_inputs)
            paths->order[paths->count++] = i;
    for (uint32_t i = 0; i < paths->count; i++) {
        struct cg_path_node *node = &paths->nodes[paths->order[i]];
        node->rank = i + 1;
        choose_lane(node, ends);
        FOR_EACH_EDGE(edge, paths, node) {
            struct cg_path_node *next = &paths->nodes[edge->to];
            for (size_t lane = 0; lane < CG_LANES; lane++)
                next->last_ranks[lane] =
                    (uint32_t)cg_max(next->last_ranks[lane], node->last_ranks[lane]);
            if (!--next->unplaced_inputs)
                paths->order[paths->count++] = edge->to;
        }
    }
}

bool cg_paths_open(struct cg_paths *paths, const struct cg_graph *graph) {
    *paths = (struct cg_paths){.bytes = graph->node_count *
                                            (sizeof *paths->nodes + 2 * sizeof(uint32_t)) +
                                        (graph->edge_count + 1) * sizeof *paths->edges};
    paths->nodes = cg_pages_map(paths->bytes);
    if (!paths->nodes)
        return false;
    paths->edges = (struct cg_path_edge *)(paths->nodes + graph->node_count);
    paths->order = (uint32_t *)(paths->edges + graph->edge_count + 1);
    paths->pending = paths->order + graph->node_count;
    for (uint32_t i = (uint32_t)graph->edge_count; i; i--) {
        const struct cg_graph_edge edge = graph->edges[i - 1];
        paths->edges[i] = (struct cg_path_edge){edge.to, paths->nodes[edge.from].first_edge};
        paths->nodes[edge.from].first_edge = i;
        paths->nodes[edge.to].unplaced_inputs++;
    }
    place_nodes(paths, graph->node_count);
    return true;
}

void cg_paths_close(struct cg_paths *paths) {
    cg_pages_unmap(paths->nodes, paths->bytes);
}

bool cg_paths_are_one(const struct cg_paths *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (paths->nodes[i].lane)
            return false;
    return true;
}

bool cg_path_leads(struct cg_paths *paths, uint32_t from, uint32_t to) {
    const struct cg_path_node *goal = &paths->nodes[to];
    const uint64_t search = ++paths->steps;
    paths->pending[0] = from;
    for (size_t count = 1; count;) {
        const struct cg_path_node *node = &paths->nodes[paths->pending[--count]];
        if (node == goal || (node->lane < CG_LANES && goal->last_ranks[node->lane] >= node->rank))
            return true;
        if (node->lane < CG_LANES || node->rank > goal->rank)
            continue;
        FOR_EACH_EDGE(edge, paths, node) {
            paths->steps++;
            if (paths->nodes[edge->to].last_search != search)
                paths->pending[count++] = edge->to;
            paths->nodes[edge->to].last_search = search;
        }
    }
    return false;
}

void cg_paths_mark(struct cg_paths *paths, uint32_t one, uint32_t other) {
    for (size_t i = 0; i < paths->count; i++)
        paths->nodes[i].marks = (i == one ? CG_BEFORE_ONE | CG_AFTER_ONE : 0) |
                                (i == other ? CG_BEFORE_OTHER | CG_AFTER_OTHER : 0);
    for (size_t i = 0; i < paths->count; i++) {
        const struct cg_path_node *early = &paths->nodes[paths->order[i]];
        struct cg_path_node *late = &paths->nodes[paths->order[paths->count - 1 - i]];
        FOR_EACH_EDGE(edge, paths, early) {
            paths->nodes[edge->to].marks |= early->marks & (CG_AFTER_ONE | CG_AFTER_OTHER);
        }
        FOR_EACH_EDGE(edge, paths, late) {
            late->marks |= paths->nodes[edge->to].marks & (CG_BEFORE_ONE | CG_BEFORE_OTHER);
            paths->steps++;
        }
    }
    paths->steps += paths->count;
}
