/* Leaks. A search for pointers cannot prove loss, since programs keep offsets, and pointers lie in
 * the kernel; but such programs use their blocks again. So a site is accused only if it went on
 * losing blocks, and none of those was ever used. What may scan is called with no lock held. */
#pragma once

#include "check/leak/leak_missed.h"
#include "model/call.h"

/* At the first CUDA call of a process, a forked one too. */
void cg_leaks_start(void);

/* A CUDA block has come, or the program has asked to release one. The first may scan. */
void cg_leaks_allocated(const struct cg_call *call, cg_site site);
void cg_leaks_handle_made(const struct cg_call *call);
void cg_leaks_released(const struct cg_block *block);

/* The address is a side of a copy, or a word of a kernel's arguments. */
static inline void cg_leaks_used(uintptr_t address) {
    if (CG_UNLIKELY(cg_leak_missed_may_hold(address)))
        cg_leak_missed_use(address);
}

/* From now on the program can use the block through a handle, unseen. */
void cg_leaks_kept_by_driver(uintptr_t address);
/* An executable graph was made or changed. It keeps pointers where no scan sees them. */
void cg_leaks_graph_changed(void);

/* After a wait or a blocking copy, where a scan is unlikely to outlast queued work and so to hide a
 * race. */
void cg_leaks_after_wait(const struct cg_call *call);

/* The last scan, while the driver still works. */
void cg_leaks_at_exit(void);
/* Perhaps a call of the runtime. Once that has shut down it passes nothing on to the driver, so a
 * program that still calls it may be releasing any block, unseen. */
void cg_leaks_late_call(const struct cg_caller *caller);
/* Writes all findings and returns, whatever halt_on_error says. */
void cg_leaks_report(bool have_destructors_run);
