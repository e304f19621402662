/* Graphs. A node owns its child graph and a copy of its kernel's arguments. */
#pragma once
#include "sim/driver/store.h"
#include "sim/driver/work.h"

struct CUgraph_st {
    enum cg_sim_tag tag;
    uint64_t id;
    bool allocates; /* and so can have no second copy */
    struct cg_sim_list nodes;
};

struct CUgraphNode_st {
    enum cg_sim_tag tag;
    CUgraph graph;
    size_t index;
    uint64_t id, original_id; /* the second names the node that this one was cloned from */
    uint64_t visit;           /* scratch for walks */
    bool disabled;
    struct cg_sim_list dependencies;
    struct cg_sim_work work;
};

CUgraph cg_sim_graph_create(void);
CUgraph cg_sim_graph_clone(CUgraph graph);
void cg_sim_graph_destroy(CUgraph graph);
CUresult cg_sim_graph_add(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                          size_t count, const struct cg_sim_work *work);
/* The node of `clone` that was made from `original`, or NULL. */
CUgraphNode cg_sim_graph_counterpart(CUgraph clone, CUgraphNode original);

/* Replaces a node's work with other work of the same kind. */
CUresult cg_sim_node_set(CUgraphNode node, const struct cg_sim_work *work);

/* The graph that an executable runs, or NULL for a bad handle. */
CUgraph cg_sim_exec_graph(CUgraphExec exec);
