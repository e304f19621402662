/* The guard of a stream-ordered block is written behind its allocation and read ahead of its free,
 * in the program's own streams. Nothing waits for either: a later wait judges what was read. */
#pragma once

#include "model/call.h"
#include "model/cuda_block.h"

/* Whether this allocation gets a guard. */
bool cg_pool_guards_choose(const struct cg_call *call);
/* For a block that is not in the table yet. */
bool cg_pool_guards_write(const struct cg_call *call, struct cg_cuda_block *model);
/* Whether that write has run, so that the guard may be read from any stream. */
bool cg_pool_guards_are_written(const struct cg_cuda_block *record);
/* Waits for that write alone, since other streams may wait for this thread. False if its stream
 * cannot be asked. */
bool cg_pool_guards_await_write(const struct cg_cuda_block *record);

/* Before a stream-ordered free. */
void cg_pool_guards_read(const struct cg_call *call, const struct cg_cuda_block *record);
/* Judges the reads that have landed. */
void cg_pool_guards_judge(const struct cg_call *call);
/* The same, and gives up the others: markers are about to become unreadable. */
void cg_pool_guards_end(const struct cg_call *call);
void cg_pool_guards_after_fork(void);

extern CG_HIDDEN _Atomic size_t cg_pool_guard_reads;
