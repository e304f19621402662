/* The nodes and edges of an executable graph that has branches and copies. They are checked at its
 * first launch, and again after a change. */
#pragma once

#include "hooks/cuda/graph.h"
#include "model/graph.h"

/* Part of the record of an executable, and zero at first. */
struct cg_branches {
    struct cg_graph graph;
    size_t node_room, edge_room;
    enum {
        CG_BRANCHES_NEW,
        CG_BRANCHES_HARMLESS, /* for good, since no update changes an edge or a node's type */
        CG_BRANCHES_CHECKED,
        CG_BRANCHES_CHANGED,
        CG_BRANCHES_UNKNOWN
    } state;
};

/* Unless it `has_names`, later calls name the nodes by the handles of another graph. */
void cg_branches_read(const struct cg_call *call, struct cg_branches *branches, CUgraph graph,
                      bool has_names);
/* After a change that cannot be followed, and at the end. */
void cg_branches_forget(struct cg_branches *branches);

void cg_branches_set_node(const struct cg_call *call, struct cg_branches *branches,
                          CUgraphNode handle, const struct cg_any_node *any);
void cg_branches_set_enabled(struct cg_branches *branches, CUgraphNode handle, bool is_enabled);

void cg_branches_will_run(const struct cg_call *call, struct cg_branches *branches);
