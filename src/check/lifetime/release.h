/* Judges each release: is this the start of a live block, and the right function for it? */
#pragma once

#include "model/call.h"
#include "model/launch.h"

/* The block, claimed; NULL unless the release fits one. */
struct cg_cuda_block *cg_release_claim(const struct cg_release *release);
/* For one that fits none. The driver is the judge, except where padding or the quarantine hide the
 * truth from it: then this reports, and returns true. */
bool cg_release_refuse(const struct cg_call *call, const struct cg_release *release);
/* The driver refused such a release. False if there is nothing to say about it. */
bool cg_release_explain_refusal(const struct cg_call *call, const struct cg_release *release,
                                int error);

/* free or delete of a heap block: false if the driver still needs it. */
bool cg_release_admit_host_block(const struct cg_call *call, const struct cg_block *block);
/* free or delete of an address that is no block of the guarded heap: false if it cannot be any
 * allocator's. Calls no driver entry, since a host function may free. */
bool cg_release_admit_foreign(const struct cg_call *call, uintptr_t address);

/* After munmap. The driver keeps the old pages of a registered range, and would copy to those. */
void cg_release_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes);

/* From now on the runtime drops cudaHostUnregister, so a registration proves nothing. */
void cg_release_runtime_is_ending(void);

/* Reports a release of a freed block, of its interior, or of nothing known. */
void cg_release_report_misfit(const struct cg_call *call, uintptr_t address,
                              const struct cg_block *block);

/* For a launch with a freed block among its arguments. */
void cg_release_suspect_launch(const struct cg_call *call, const struct cg_launch *launch);
void cg_release_suspect_member(const struct cg_call *call, const struct cg_launch *launch);
