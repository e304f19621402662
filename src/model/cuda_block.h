/* The blocks that the driver handed out or was told about, by address. */
#pragma once

#include "base/lock.h"
#include "memory/block.h"
#include "trap/pages.h"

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
    CG_CUDA_CLAIMED, /* by a thread that is releasing it: the driver may unmap it at any moment */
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
    const char *_Atomic entry, *_Atomic kernel;
    _Atomic cg_site site;
    _Atomic uint32_t count;
};

enum {
    CG_GIVEN_LAUNCHES = 4
};

/* A trap takes whole pages, which a block must not share. */
enum cg_page_room {
    CG_SHARES_PAGES,
    CG_OWNS_PAGES,
    CG_OWNS_PAGE_BEFORE /* too */
};

/* A word of pinned memory that the GPU sets when a stream reaches it. Reading it calls nothing. */
struct cg_marker {
    const _Atomic uint32_t *slot; /* NULL if none could be queued */
    uint32_t ticket;
};

static inline bool cg_marker_has_landed(struct cg_marker marker) {
    return (int32_t)(*marker.slot - marker.ticket) >= 0;
}

struct cg_stream;

struct cg_cuda_block {
    struct cg_cuda_block *next, *previous; /* in the table's list, oldest first */
    struct cg_cuda_block *next_claimed;
    enum cg_cuda_state list; /* a claimed block stays where it was */
    unsigned pins;
    bool is_replaced; /* while claimed */
    struct cg_block block;
    enum cg_cuda_kind kind;
    _Atomic enum cg_cuda_state state;
    uintptr_t base; /* the driver's allocation, padding included */
    size_t reserved_bytes;
    size_t wasted_bytes; /* what the padding costs beyond its own size */
    void *owner;         /* the context, or a symbol's module */
    _Atomic bool kernels_may_reach, is_in_table, was_sought; /* see reach.h */
    _Atomic bool has_had_upload, has_unsearched_upload, is_table;
    _Atomic bool may_be_written; /* other than by a kernel */
    _Atomic bool is_copied_by_other_context;
    _Atomic bool hides_tensors; /* its bytes have users that no pool tells of */
    enum cg_page_room page_room;
    struct cg_page_trap trap;
    bool is_write_combined; /* and so, slow to read */
    bool is_io_memory;      /* a read may have effects */
    bool ended_with_context;
    size_t filled_bytes; /* with the pattern, in the quarantine */

    struct cg_sighting whole;      /* when its guards were last verified */
    _Atomic uint64_t kernels_done; /* cg_kernels_done_through at that time */
    uint64_t born;
    struct {
        struct cg_stream *stream;
        uint64_t moment;
        struct cg_marker marker;
    } guard_write; /* of a stream-ordered block */

    /* The launches that were given the block since its guards were last verified after them. */
    struct cg_given_launch given[CG_GIVEN_LAUNCHES];
    _Atomic unsigned given_count;  /* of sites; those past the array's end are not kept */
    _Atomic uint64_t given_moment; /* of the latest */
    struct cg_stream *_Atomic given_stream;
    _Atomic bool was_whole_at_launch, is_given_in_many_streams;
    struct cg_given_launch given_after_free;
    struct cg_queued_uses *_Atomic queued_uses;
};

/* Every block that there ever was lies between these. */
extern CG_HIDDEN struct cg_cuda_span { _Atomic uintptr_t low, high; } cg_cuda_span;

/* The block whose bytes or padding hold the address, in any state. Lock-free and signal-safe; the
 * record stays readable for good, but is reused after its block is gone. */
struct cg_cuda_block *cg_cuda_block_at(uintptr_t address);
/* Whether cuguard may read a live block's bytes in place. A pool's or a mapping's host memory need
 * not be open to the host. */
static inline bool cg_cuda_block_is_plain_memory(const struct cg_cuda_block *record) {
    return (record->kind == CG_CUDA_PINNED || record->kind == CG_CUDA_REGISTERED) &&
           !record->is_write_combined && !record->is_io_memory;
}

extern CG_HIDDEN atomic_bool cg_has_had_registration;

static inline bool cg_registered_any(void) {
    return atomic_load_explicit(&cg_has_had_registration, memory_order_relaxed);
}

/* The lowest registered range that overlaps this one. Lock-free. */
struct cg_cuda_block *cg_registered_block_in(uintptr_t start, size_t bytes);

/* Adds a live copy of the model, and forgets whatever it overlaps. NULL if memory ran out. */
struct cg_cuda_block *cg_cuda_block_add(const struct cg_cuda_block *model);

/* The memory of a block that the program did not name in the current call may be read only while
 * the block is pinned: another thread may be releasing it. False unless live or quarantined. */
bool cg_cuda_block_pin(struct cg_cuda_block *record);
void cg_cuda_block_unpin(struct cg_cuda_block *record);
/* Unpins `previous`, and pins the next live or quarantined block; the first for NULL. */
struct cg_cuda_block *cg_cuda_block_pin_next(struct cg_cuda_block *previous);
/* The next of an endless round over the live blocks; NULL if there is none. */
struct cg_cuda_block *cg_cuda_block_pin_in_round(void);

/* A claim waits for the block's pins, and leaves it to the caller alone until it is settled. This
 * one fails unless the block is live and starts there. */
bool cg_cuda_block_claim(struct cg_cuda_block *record, uintptr_t start);
/* Claims the oldest blocks in that state that `matches` accepts, chained by `next_claimed`. */
struct cg_cuda_block *cg_cuda_blocks_claim(enum cg_cuda_state state, size_t most,
                                           bool (*matches)(const struct cg_cuda_block *record,
                                                           const void *argument),
                                           const void *argument);
/* Even a claimed record's links change as its neighbours come and go. */
struct cg_cuda_block cg_cuda_block_copy(const struct cg_cuda_block *record);
/* Both end a claim. Only the latest few thousand blocks that are gone are remembered. */
void cg_cuda_block_settle(struct cg_cuda_block *record, enum cg_cuda_state state);
void cg_cuda_block_forget(struct cg_cuda_block *record);

/* The range has a new owner that gets no record. */
void cg_cuda_blocks_forget_gone(uintptr_t start, size_t bytes);

/* Visits the records in that state, under the table's lock. */
void cg_cuda_blocks_each(enum cg_cuda_state state,
                         void (*visit)(const struct cg_cuda_block *record, void *argument),
                         void *argument);

struct cg_cuda_totals {
    size_t blocks, reserved_bytes, wasted_bytes;
};

struct cg_cuda_totals cg_cuda_blocks_totals(enum cg_cuda_state state);

/* A child of fork inherits none of the driver's memory. */
void cg_cuda_blocks_after_fork(void);

enum cg_releaser {
    CG_RELEASER_DEVICE,
    CG_RELEASER_ASYNC,
    CG_RELEASER_HOST,
    CG_RELEASER_UNREGISTER
};

/* A call that releases a block. */
struct cg_release {
    enum cg_releaser releaser;
    uintptr_t address; /* the program's at first; then the driver's own base */
    bool was_live;
    struct cg_cuda_block block; /* as it was, if it was live */
};
