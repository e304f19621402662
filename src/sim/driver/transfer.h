/* Checks and moves the bytes of copies, memsets and stream values. A run that meets memory which
 * has gone since the check sets the sticky error. */
#pragma once
#include "sim/driver/work.h"

/* Describes `size` bytes that must lie in CUDA memory. */
CUresult cg_sim_side_of_device(struct cg_sim_side *side, uintptr_t start, size_t size);

static inline bool cg_sim_side_is_host(const struct cg_sim_side *side) {
    return side->memory <= CG_SIM_SIDE_PINNED;
}

/* Reads a copy's source now, for a later run. False if too much is staged already. */
bool cg_sim_copy_stage(struct cg_sim_copy *copy);
void cg_sim_copy_unstage(struct cg_sim_copy *copy);

void cg_sim_copy_run(const struct cg_sim_copy *copy);
void cg_sim_memset_run(const struct cg_sim_memset *set);
void cg_sim_effect_run(const struct cg_sim_effect *effect);
/* False while a wait is not satisfied. */
bool cg_sim_value_run(const struct cg_sim_value *value);
