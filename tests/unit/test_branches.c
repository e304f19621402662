#include "check/race/branches.h"
#include "model/resolve.h"
#include "report/report.h"
#include "runner.h"

enum {
    NODES = 64,
    BASE = 1 << 20
};

static struct cg_graph_node nodes[NODES];
static struct cg_graph_edge edges[NODES * NODES];
static size_t reports;

void cg_report(const struct cg_finding *finding) {
    reports += finding->strength == CG_PROVEN;
}

bool cg_resolve(uintptr_t address, struct cg_place *place) {
    (void)address;
    *place = (struct cg_place){0};
    return false;
}

/* Some of 64 bytes, in rows or not; the mask has a bit for each. */
static struct cg_extent random_extent(uint64_t *seed, uint64_t *mask) {
    const struct cg_layout layout = {.base = BASE + next_random(seed) % 40,
                                     .pitch = 8,
                                     .width = 1 + next_random(seed) % 8,
                                     .rows = 1 + next_random(seed) % 3,
                                     .slices = 1};
    *mask = 0;
    for (size_t row = 0; row < layout.rows; row++)
        *mask |= ((1ULL << layout.width) - 1) << (layout.base - BASE + row * layout.pitch);
    return cg_extent_of(&layout);
}

/* Each graph has an edge wherever it needs one, but for one that may be left out. */
START_TEST(agrees_with_a_plain_reference) {
    uint64_t seed = 5;
    size_t races = 0;
    for (int round = 0; round < 4000; round++) {
        struct cg_graph graph = {NODES, 0, nodes, edges};
        uint64_t bytes[NODES], before[NODES] = {0};
        uint64_t left_out = next_random(&seed) % 200, writers = 1 + next_random(&seed) % 16;
        bool races_somewhere = false;
        for (uint32_t to = 0; to < NODES; to++) {
            struct cg_node_copy *copy = &nodes[to].copy;
            nodes[to] = (struct cg_graph_node){CG_NODE_COPY, .copy.pattern = to};
            copy->is_memset = next_random(&seed) % writers == 0;
            *(copy->is_memset ? &copy->to : &copy->from) = random_extent(&seed, &bytes[to]);
            for (uint32_t from = to; from--;) {
                if (before[to] >> from & 1 || !(bytes[from] & bytes[to]) ||
                    !(copy->is_memset || nodes[from].copy.is_memset))
                    continue;
                if (!left_out--) {
                    races_somewhere = true;
                    continue;
                }
                edges[graph.edge_count++] = (struct cg_graph_edge){from, to};
                before[to] |= before[from] | 1ULL << from;
            }
        }
        reports = 0;
        cg_branches_check(&(struct cg_call){0}, &graph);
        ck_assert_uint_eq(reports, races_somewhere);
        races += reports;
    }
    ck_assert(races > 400 && races < 3600);
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("branches", agrees_with_a_plain_reference);
}
