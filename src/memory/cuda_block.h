/* The blocks that the driver handed out or was told about, by address. */
#pragma once

#include "base/block.h"
#include "base/lock.h"

enum cg_cuda_kind {
    CG_CUDA_DEVICE,
    CG_CUDA_PITCHED,
    CG_CUDA_POOLED, /* stream-ordered */
    CG_CUDA_MAPPED, /* by the virtual memory calls */
    CG_CUDA_SYMBOL,
    CG_CUDA_MANAGED,
    CG_CUDA_PINNED,
    CG_CUDA_REGISTERED, /* lies within other host memory, so it has an index of its own */
};

enum cg_cuda_state {
    CG_CUDA_LIVE,
    CG_CUDA_RELEASING,   /* the driver may unmap it at any moment */
    CG_CUDA_QUARANTINED, /* freed by the program, and still held from the driver */
    CG_CUDA_GONE,        /* only remembered: the address may have a new, unseen owner */
    CG_CUDA_STATE_COUNT
};

/* A call of the program's, remembered for a later report. Threads may race to replace it. */
struct cg_sighting {
    const char *_Atomic entry; /* NULL if there was none */
    _Atomic cg_site site;
    _Atomic uint64_t moment;
};

static inline void cg_sighting_set(struct cg_sighting *sighting, const char *entry, cg_site site,
                                   uint64_t moment) {
    CG_STORE(sighting->entry, entry);
    CG_STORE(sighting->site, site);
    CG_STORE(sighting->moment, moment);
}

struct cg_given_launch {
    const char *_Atomic kernel;
    _Atomic cg_site site;
    _Atomic uint32_t count;
};

enum {
    CG_GIVEN_LAUNCHES = 4
};

struct cg_stream;

struct cg_cuda_block {
    struct cg_cuda_block *next, *previous; /* among the blocks in the same state, oldest first */
    struct cg_block block;
    enum cg_cuda_kind kind;
    _Atomic enum cg_cuda_state state;
    uintptr_t base; /* the driver's allocation, padding included */
    size_t reserved_bytes;
    size_t wasted_bytes; /* what the padding costs beyond its own size */
    void *owner;         /* the context, or a symbol's module */
    _Atomic bool kernels_may_reach;
    bool is_write_combined; /* and so, slow to read */
    bool is_io_memory;      /* a read may have effects */
    bool ended_with_context;

    struct cg_sighting whole;       /* when its guards were last verified */
    _Atomic bool kernels_were_idle; /* at that time */
    uint64_t born;
    _Atomic unsigned protections; /* of its pages, by copies in flight */
    _Atomic unsigned slow_checks;

    /* The launches that were given the block since its guards were last verified after them. */
    struct cg_given_launch given[CG_GIVEN_LAUNCHES];
    _Atomic unsigned given_count;  /* of sites; those past the array's end are not kept */
    _Atomic uint64_t given_moment; /* of the latest */
    struct cg_stream *_Atomic given_stream;
    _Atomic bool was_whole_at_launch;
    struct cg_given_launch given_after_free;
};

/* Held for every change below, and while reading the guards of a block that the program did not
 * name in the current call: another thread may be releasing it. */
extern CG_HIDDEN struct cg_lock cg_cuda_blocks_lock;

/* The block whose bytes or padding hold the address, in any state. Lock-free and signal-safe; the
 * record stays readable for good, but is reused after its block is gone. */
struct cg_cuda_block *cg_cuda_block_at(uintptr_t address);
/* Whether cuguard may read a live block's bytes in place. A pool's or a mapping's host memory need
 * not be open to the host. */
static inline bool cg_cuda_block_is_plain_memory(const struct cg_cuda_block *record) {
    return (record->kind == CG_CUDA_PINNED || record->kind == CG_CUDA_REGISTERED) &&
           !record->is_write_combined && !record->is_io_memory;
}

/* The lowest block, or registered range, that overlaps this range. Lock-free. */
struct cg_cuda_block *cg_cuda_block_in(uintptr_t start, size_t bytes);
struct cg_cuda_block *cg_registered_block_in(uintptr_t start, size_t bytes);

/* Adds a live copy of the model, and forgets whatever it overlaps. NULL if memory ran out. */
struct cg_cuda_block *cg_cuda_block_add_locked(const struct cg_cuda_block *model);
/* Only the latest few thousand blocks that are gone are remembered. */
void cg_cuda_block_move_locked(struct cg_cuda_block *record, enum cg_cuda_state state);
void cg_cuda_block_forget_locked(struct cg_cuda_block *record);

struct cg_cuda_block *cg_cuda_blocks_oldest_locked(enum cg_cuda_state state);
/* The next of an endless round over the live blocks; NULL if there is none. */
struct cg_cuda_block *cg_cuda_blocks_next_in_round_locked(void);

struct cg_cuda_totals {
    size_t blocks, reserved_bytes, wasted_bytes;
};

struct cg_cuda_totals cg_cuda_blocks_totals(enum cg_cuda_state state);

/* A child of fork inherits none of the driver's memory. */
void cg_cuda_blocks_after_fork(void);
