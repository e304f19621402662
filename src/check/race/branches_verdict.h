/* What two uses of memory by nodes with no path between them amount to. */
#pragma once

#include "model/paths.h"

struct cg_node_use {
    uint32_t node;
    enum cg_use_kind {
        CG_COPY_WRITES,
        CG_COPY_READS,
        CG_KERNEL_MAY_WRITE,
        CG_KERNEL_MAY_READ,
        CG_USE_KINDS
    } kind;
    struct cg_extent extent; /* a kernel's goes from its argument to the end of that buffer */
};

/* The first bytes over which the two would race; empty if none. Not both are a kernel's. */
struct cg_extent cg_uses_clash(const struct cg_graph *graph, const struct cg_node_use *one,
                               const struct cg_node_use *other);

/* By what might order two that clash unseen: CG_REMARK if a gate might. Walks the whole graph. */
enum cg_strength cg_uses_judge(const struct cg_graph *graph, struct cg_paths *paths,
                               const struct cg_node_use *one, const struct cg_node_use *other);

void cg_uses_report(const struct cg_call *call, const struct cg_graph *graph,
                    const struct cg_node_use *one, const struct cg_node_use *other,
                    enum cg_strength strength);
