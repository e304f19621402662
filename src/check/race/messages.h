/* Races between MPI and the GPU's work for one buffer. */
#pragma once

#include "model/launch.h"
#include "model/request.h"

/* message_start.c: MPI is about to use bytes that unfinished work uses. The part is located. */
void cg_message_check_start(struct cg_call *call, const struct cg_message_part *part,
                            bool is_blocking);

/* busy_buffer.c: other calls use the buffer of an unfinished request. */
void cg_busy_check_side(const struct cg_call *call, const struct cg_side *side, bool writes);
void cg_busy_check_launch(const struct cg_call *call, const struct cg_launch *launch);
void cg_busy_check_release(const struct cg_call *call, const struct cg_block *block);
