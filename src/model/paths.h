/* Which nodes of a graph precede which. A node is put in a lane whose nodes all precede it, and
 * knows the last of each lane that does; only from nodes for which no lane was free does it take a
 * search.
 */
#pragma once

#include "model/graph.h"

enum {
    CG_LANES = 16
};

struct cg_paths {
    size_t count, bytes;
    uint32_t *order; /* the nodes, each after all that precede it */
    uint64_t steps;  /* taken so far, for the caller to set a limit on */

    struct cg_path_node {
        uint32_t rank; /* 1 and up, in `order` */
        uint32_t lane, first_edge, unplaced_inputs, marks;
        uint64_t last_search;
        uint32_t last_ranks[CG_LANES];
    } * nodes;
    struct cg_path_edge {
        uint32_t to, next;
    } * edges; /* 0 is none */
    uint32_t *pending;
};

/* False if memory ran out. */
bool cg_paths_open(struct cg_paths *paths, const struct cg_graph *graph);
void cg_paths_close(struct cg_paths *paths);

/* Whether all nodes lie on one path. */
bool cg_paths_are_one(const struct cg_paths *paths);
/* A node leads to itself. */
bool cg_path_leads(struct cg_paths *paths, uint32_t from, uint32_t to);

/* Gives every node its `marks`, by how it lies to these two. Each is before and after itself. */
enum {
    CG_BEFORE_ONE = 1,
    CG_BEFORE_OTHER = 2,
    CG_AFTER_ONE = 4,
    CG_AFTER_OTHER = 8
};
void cg_paths_mark(struct cg_paths *paths, uint32_t one, uint32_t other);
