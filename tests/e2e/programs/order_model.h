/* A plain reference for CUDA's ordering rules: an explicit happens-before graph, kept transitively
 * closed. Each piece of queued work is a node, numbered from 1; node 0 stands for no work. */
#pragma once

#include <stdbool.h>

enum {
    MODEL_NODES = 256
};

enum model_stream_kind {
    MODEL_LEGACY,
    MODEL_PER_THREAD,
    MODEL_BLOCKING,
    MODEL_NON_BLOCKING
};

struct model_stream {
    int id; /* never used again */
    int context;
    enum model_stream_kind kind;
};

struct model {
    int last_node;
    struct model_stream streams[MODEL_NODES];
    bool follows[MODEL_NODES][MODEL_NODES]; /* [later][earlier]; a node follows itself */
    bool is_complete[MODEL_NODES];
};

static inline bool model_orders(struct model_stream a, struct model_stream b) {
    return a.id == b.id ||
           (a.context == b.context && (a.kind == MODEL_LEGACY || b.kind == MODEL_LEGACY) &&
            a.kind != MODEL_NON_BLOCKING && b.kind != MODEL_NON_BLOCKING);
}

static inline void model_add_edge(struct model *model, int earlier, int later) {
    for (int node = 1; node <= earlier; node++)
        model->follows[later][node] |= model->follows[earlier][node];
}

/* Adds work that also waits for the node `awaited`, and returns its node. */
static inline int model_queue(struct model *model, struct model_stream stream, int awaited) {
    int added = ++model->last_node;
    model->streams[added] = stream;
    model->follows[added][added] = true;
    model_add_edge(model, awaited, added);
    for (int node = 1; node < added; node++)
        if (model_orders(model->streams[node], stream))
            model_add_edge(model, node, added);
    return added;
}

static inline void model_node_done(struct model *model, int done) {
    for (int node = 1; node <= done; node++)
        model->is_complete[node] |= model->follows[done][node];
}

/* These two cover the nodes up to `last`: those that were there when the wait began. */
static inline void model_stream_done(struct model *model, struct model_stream stream, int last) {
    for (int node = 1; node <= last; node++)
        if (model->streams[node].id == stream.id ||
            (stream.kind == MODEL_LEGACY && model_orders(model->streams[node], stream)))
            model_node_done(model, node);
}

static inline void model_context_done(struct model *model, int context, int last) {
    for (int node = 1; node <= last; node++)
        if (model->streams[node].context == context)
            model_node_done(model, node);
}
