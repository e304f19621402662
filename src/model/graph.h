/* An executable graph with its children spliced in, as a fact: what each node does, and the edges.
 */
#pragma once

#include "model/call.h"
#include "model/extent.h"

enum {
    CG_NODE_POINTERS = 16
};

struct cg_graph_node {
    enum cg_node_kind {
        CG_NODE_IDLE, /* only passes order on */
        CG_NODE_COPY,
        CG_NODE_KERNEL,
        CG_NODE_SIGNAL, /* can be waited for from outside */
        CG_NODE_GATE    /* may wait for anything, and signal too */
    } kind;
    bool is_disabled;
    bool is_overlapped; /* by a programmatic edge, what follows may begin before it ends */
    void *handle;
    const char *entry; /* with `site`, where it was recorded */
    cg_site site;
    union {
        struct cg_node_copy {
            struct cg_extent to, from; /* empty for an array, and for a memset's source */
            bool is_memset;
            uint32_t pattern;
        } copy;
        struct cg_node_kernel {
            const char *name;
            bool has_unlisted;
            uint16_t count, may_write, shows_no_use; /* the last two have a bit for each pointer */
            uintptr_t pointers[CG_NODE_POINTERS];
        } kernel;
    };
};

struct cg_graph_edge {
    uint32_t from, to;
};

struct cg_graph {
    size_t node_count, edge_count;
    struct cg_graph_node *nodes;
    struct cg_graph_edge *edges;
};

static inline enum cg_node_kind cg_node_acts_as(const struct cg_graph_node *node) {
    return node->is_disabled ? CG_NODE_IDLE : node->kind;
}
