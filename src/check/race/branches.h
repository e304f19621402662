/* Nodes of one graph that touch the same bytes, with no path between them. */
#pragma once

#include "model/graph.h"

/* At a launch. Reports one race, a proven one if there is any. */
void cg_branches_check(const struct cg_call *call, const struct cg_graph *graph);
