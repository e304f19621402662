/* Turns a damaged guard into a finding: when it was last whole, and whose fault it is. */
#pragma once

#include "model/call.h"
#include "model/cuda_block.h"

void cg_damage_report_cuda(const struct cg_call *call, const struct cg_cuda_block *record,
                           const struct cg_damage *damage);

/* `whole` is NULL if the guards were last seen when the block was allocated. */
void cg_damage_report_heap(const struct cg_call *call, const struct cg_block *block,
                           const struct cg_damage *damage, const struct cg_sighting *whole);

void cg_damage_report_watched(const struct cg_call *call, const struct cg_block *block,
                              const struct cg_damage *damage);
