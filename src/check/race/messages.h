/* Races between MPI and the GPU's work for one buffer. */
#pragma once

#include "model/launch.h"
#include "model/request.h"
#include "model/sample.h"

static inline bool cg_message_race_is_tried(enum cg_sampled check, cg_site site) {
    bool is_tried = cg_sample(check, site, 0);
    cg_count(CG_COUNT_MESSAGE_RACES);
    if (is_tried)
        cg_count(CG_COUNT_MESSAGE_RACES_TRIED);
    return is_tried;
}

/* message_start.c: MPI is about to use bytes that unfinished work uses. The part is located. */
void cg_message_check_start(struct cg_call *call, const struct cg_message_part *part);

/* busy_buffer.c: other calls use the buffer of an unfinished request. */
void cg_busy_check_side(const struct cg_call *call, const struct cg_side *side, bool writes);
void cg_busy_check_launch(const struct cg_call *call, const struct cg_launch *launch);
void cg_busy_check_release(const struct cg_call *call, const struct cg_block *block);
