/* The buffers that a framework's pool has cut from CUDA's blocks. A framework makes one for each
 * operation, so they have an index of their own, whose cost does not depend on their size. */
#pragma once

#include "memory/block.h"

struct cg_tensor {
    struct cg_block block;
    uint64_t born;   /* see cg_moment_now */
    size_t room;     /* the pool's rounded size */
    bool shows_room; /* the framework tells the program of it */
    bool is_forgotten_when_freed;
};

extern CG_HIDDEN _Atomic size_t cg_tensor_count;

static inline bool cg_tensors_any(void) {
    return atomic_load_explicit(&cg_tensor_count, memory_order_relaxed);
}

/* All of these take a leaf lock. */

/* The tensor, live or freed, whose room holds the address. */
bool cg_tensor_find(uintptr_t address, struct cg_tensor *tensor);
/* The lowest that starts above the address. */
bool cg_tensor_after(uintptr_t address, struct cg_tensor *tensor);

/* It replaces all that it overlaps. */
void cg_tensor_add(const struct cg_tensor *tensor);
/* Copies it out as it was. False if no live one starts there. */
bool cg_tensor_free(uintptr_t start, cg_site site, bool forgets, struct cg_tensor *tensor);
void cg_tensors_forget(uintptr_t start, size_t bytes);

/* Calls `look` under the lock, if a live one starts there, so that it cannot be freed meanwhile. */
void cg_tensor_visit(uintptr_t start, void (*look)(const struct cg_block *tensor, void *argument),
                     void *argument);

/* For a report: the tensor at the address, or else the block that was given. */
struct cg_block cg_tensor_or(uintptr_t address, const struct cg_block *block);

/* A child of fork inherits none of the driver's memory. */
void cg_tensors_after_fork(void);
