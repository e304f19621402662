/* A chunk is a row of slots of one class. Its descriptor, apart from it, holds a record for each
 * slot and a bitmap of those that no thread has taken. */
#pragma once

#include "heap/classes.h"
#include "heap/pool.h"
#include "unwind/site.h"

/* A record is one word, so that a reader without a lock sees all of it or none. It stays "freed"
 * until the slot is used again. */
typedef _Atomic uint64_t cg_record;
enum {
    CG_RECORD_LIVE = 1,
    CG_RECORD_FREED = 2,
    CG_RECORD_MARKED = 4,
    CG_RECORD_BRIEF = 4, /* of a freed block: only its first CG_BRIEF_FILL_BYTES hold the pattern */
    CG_RECORD_FLAGS = 7,
    CG_RECORD_SIZE_SHIFT = 3,
    CG_RECORD_SIZE_BITS = 17,
    CG_RECORD_ALLOCATED_SHIFT = CG_RECORD_SIZE_SHIFT + CG_RECORD_SIZE_BITS,
    CG_RECORD_FREED_SHIFT = CG_RECORD_ALLOCATED_SHIFT + CG_SITE_BITS,
    CG_RECORD_TURN_SHIFT = 60 /* counts the slot's blocks, to show readers that it has changed */
};
_Static_assert(CG_RECORD_FREED_SHIFT + CG_SITE_BITS <= CG_RECORD_TURN_SHIFT, "a record is a word");

CG_INLINE size_t cg_record_size(uint64_t record) {
    return (record >> CG_RECORD_SIZE_SHIFT) % (1 << CG_RECORD_SIZE_BITS);
}

CG_INLINE cg_site cg_record_allocated(uint64_t record) {
    return (record >> CG_RECORD_ALLOCATED_SHIFT) % (1 << CG_SITE_BITS);
}

CG_INLINE uint64_t cg_record_live(uint64_t before, size_t size, cg_site site) {
    return ((before >> CG_RECORD_TURN_SHIFT) + 1) << CG_RECORD_TURN_SHIFT |
           (uint64_t)site << CG_RECORD_ALLOCATED_SHIFT | size << CG_RECORD_SIZE_SHIFT |
           CG_RECORD_LIVE;
}

CG_INLINE uint64_t cg_record_freed(uint64_t live, cg_site site) {
    return (live & ~(uint64_t)CG_RECORD_FLAGS) | (uint64_t)site << CG_RECORD_FREED_SHIFT |
           CG_RECORD_FREED;
}

CG_INLINE uint64_t cg_record_load(const cg_record *record) {
    return atomic_load_explicit(record, memory_order_acquire);
}

/* Call it after writing the pattern that the record promises, and before the block is written. */
CG_INLINE void cg_record_store(cg_record *record, uint64_t value) {
    atomic_store_explicit(record, value, memory_order_release);
    atomic_thread_fence(memory_order_release);
}

struct cg_chunk {
    struct cg_span span;
    _Atomic uintptr_t first;     /* slot */
    _Atomic uint32_t carved;     /* how many slots have guards and a record; 0 while out of use */
    _Atomic uint32_t tenancy;    /* changes when the chunk's memory is given up */
    _Atomic uint64_t reciprocal; /* of the stride */
    const struct cg_class *_Atomic class;
    bool has_lost_pages; /* in a fork */

    /* The rest belongs to the bin's lock. */
    _Alignas(64) struct cg_bin *bin;
    struct cg_chunk *next, *previous;
    struct cg_plot plot;
    uint64_t *idle_bits;
    uint32_t slot_count, idle_count;
    uint32_t first_idle_word; /* at most */
    uint32_t era;

    /* The records are zero before the first slot and after the last carved one. */
    cg_record none;
    cg_record records[];
};

enum {
    CG_RECIPROCAL_BITS = 40
};

/* For an offset from the first slot that lies in the chunk. */
CG_INLINE size_t cg_chunk_index(const struct cg_chunk *chunk, uint32_t offset) {
    return offset * chunk->reciprocal >> CG_RECIPROCAL_BITS;
}

/* The record of the slot that starts exactly here, or NULL. */
CG_INLINE cg_record *cg_chunk_record_at(struct cg_chunk *chunk, uintptr_t address) {
    size_t offset = address - atomic_load_explicit(&chunk->first, memory_order_relaxed);
    size_t index = cg_chunk_index(chunk, (uint32_t)offset);
    if (CG_UNLIKELY(!chunk->carved || index * chunk->class->stride != offset ||
                    index >= atomic_load_explicit(&chunk->carved, memory_order_acquire)))
        return NULL;
    return &chunk->records[index];
}

struct cg_slot {
    uintptr_t start;
    cg_record *record;
};

CG_INLINE unsigned cg_chunk_class_index(const struct cg_chunk *chunk) {
    return (unsigned)(chunk->class - cg_classes);
}

/* How much of a slot in which no block lives holds the pattern. */
CG_INLINE size_t cg_filled_bytes(const struct cg_class *class, uint64_t record) {
    bool is_brief = record ? record & CG_RECORD_BRIEF : class->stride > CG_TINY_MAX_STRIDE;
    return is_brief ? CG_BRIEF_FILL_BYTES : class->filled_bytes;
}

/* Returns how many slots it took: none if memory ran out. Threads with different `shard` numbers
 * seldom share a lock or a chunk. */
size_t cg_chunks_take(unsigned shard, unsigned class_index, struct cg_slot *slots, size_t wanted);
/* Once it has read the slots, it may run a hook that calls malloc and free. */
void cg_chunks_give(const struct cg_slot *slots, size_t count);
/* Gives back the last chunk of each class, if it is empty. */
void cg_chunks_trim(void);
