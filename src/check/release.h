/* Judges each release: is this the start of a live block, and the right function for it? */
#pragma once

#include "check/call.h"
#include "memory/cuda_block.h"

enum cg_releaser {
    CG_RELEASER_DEVICE,
    CG_RELEASER_ASYNC,
    CG_RELEASER_HOST,
    CG_RELEASER_UNREGISTER
};

enum cg_release_outcome {
    CG_RELEASE_FORWARD, /* the driver is to release `address` */
    CG_RELEASE_HELD,    /* quarantined, after the wait that the call implies */
    CG_RELEASE_REFUSED,
};

struct cg_release {
    enum cg_releaser releaser;
    uintptr_t address; /* the program's at first; then the driver's own base */
    bool may_hold;     /* one context's wait can stand in for the driver's */
    bool was_live;
    struct cg_cuda_block block; /* as it was, if it was live */
};

enum cg_release_outcome cg_release_begin(const struct cg_call *call, struct cg_release *release);
/* The driver refused a forwarded release. */
void cg_release_failed(const struct cg_call *call, struct cg_release *release, int error);

/* free or delete of a heap block: false if the driver still needs it. */
bool cg_release_admit_host_block(const struct cg_call *call, const struct cg_block *block);
/* free or delete of an address that is no block of the guarded heap: false if it cannot be any
 * allocator's. Calls no driver entry, since a host function may free. */
bool cg_release_admit_foreign(uintptr_t address, const struct cg_caller *caller);

/* After munmap. The driver keeps the old pages of a registered range, and would copy to those. */
void cg_release_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes);

/* From now on the runtime drops cudaHostUnregister, so a registration proves nothing. */
void cg_release_runtime_is_ending(void);

/* Reports a release of a freed block, of its interior, or of nothing known. */
void cg_release_report_misfit(const struct cg_call *call, uintptr_t address,
                              const struct cg_block *block);
