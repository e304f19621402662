/* Traps on bytes that the program does not own: beside blocks, and in freed ones. They are few, so
 * counts choose which blocks get them. */
#pragma once

#include "heap/heap.h"
#include "model/call.h"
#include "model/copy.h"
#include "trap/watchpoints.h"

/* trap_choice.c */

void cg_traps_start(void);
/* Watchpoints begin with the first CUDA call, since it takes a thread to bound their lives. */
void cg_traps_start_watching(void);
void cg_traps_tick(void);
void cg_traps_after_fork(void);

/* For the heap's observer. */
enum cg_fence cg_traps_choose_fence(size_t size, size_t alignment, cg_site site);
void cg_traps_note_fenced(const struct cg_block *block, enum cg_fence fence);

enum cg_page_room cg_traps_choose_room(const struct cg_call *call);
void cg_traps_note_allocation(const struct cg_call *call, struct cg_cuda_block *record);
/* After a copy that was chosen by CG_SAMPLE_WATCH_COPIED. */
void cg_traps_note_copy(const struct cg_side *side);
/* Before its release. */
void cg_traps_lift(struct cg_cuda_block *record);
/* As it enters the quarantine. */
void cg_traps_close(struct cg_cuda_block *record);

/* trap_verdict.c */

/* For SIGSEGV and for SIGTRAP: whether it came from a page trap, and the program can go on. */
bool cg_traps_explain_fault(const struct cg_crash *trap);
bool cg_traps_explain_step(const struct cg_crash *trap);
void cg_traps_explain_hit(const struct cg_crash *trap, struct cg_watchpoint watchpoint);
