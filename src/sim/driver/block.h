/* The ranges that the driver has allocated, mapped or been told of. */
#pragma once
#include "sim/driver/call.h"
#include "sim/driver/range.h"
#include "sim/driver/space.h"

#define CG_SIM_DEVICE_BYTES ((size_t)80 << 30)

/* Where a block came from, which decides how it may be released. */
enum cg_sim_origin {
    CG_SIM_ALLOCATED,
    CG_SIM_REGISTERED,
    CG_SIM_POOLED,
    CG_SIM_MAPPED,
    CG_SIM_OF_GRAPH,
    CG_SIM_INTERNAL,
};

struct cg_sim_block {
    struct cg_sim_range range;
    enum cg_sim_space space;
    enum cg_sim_origin origin;
    CUcontext context; /* frees it when destroyed; may be NULL */
    CUdevice device;
    uint64_t id;
    void *owner;    /* the pool, or the physical memory that is mapped */
    unsigned flags; /* as given at allocation or registration; or the pool's handle types */
    bool closed;    /* mapped without access, or its release is queued */
};

static inline enum cg_sim_space cg_sim_space_at(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? CG_SIM_DEVICE : CG_SIM_PINNED;
}

/* Allocates and records a block. */
CUresult cg_sim_block_create(enum cg_sim_space space, enum cg_sim_origin origin, size_t size,
                             struct cg_sim_block **out);
/* Records a registered or mapped range. */
struct cg_sim_block *cg_sim_block_add(enum cg_sim_space space, enum cg_sim_origin origin,
                                      uintptr_t start, size_t size);
void cg_sim_block_destroy(struct cg_sim_block *block);
void cg_sim_block_destroy_all_of(CUcontext context);

/* The lowest block that overlaps a range, or NULL. */
struct cg_sim_block *cg_sim_block_overlapping(uintptr_t start, size_t size);
static inline struct cg_sim_block *cg_sim_block_at(uintptr_t address) {
    return cg_sim_block_overlapping(address, 1);
}
/* Whether the bytes at `start`, in `block`, lie in it or in mappings that adjoin, all open. */
bool cg_sim_block_covers(const struct cg_sim_block *block, uintptr_t start, size_t size);

/* Counts device memory as used or returned. */
bool cg_sim_device_charge(size_t size);
void cg_sim_device_refund(size_t size);
size_t cg_sim_device_free_bytes(void);

/* The address reservation that holds an address, or NULL. */
const struct cg_sim_range *cg_sim_reservation_at(uintptr_t address);
