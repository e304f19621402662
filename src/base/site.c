/* Captures stacks, and recognises a repeated one without unwinding.
 *
 * Each thread remembers the words that its walks read. Walks from one pc and sp read the same
 * addresses until a value differs, so they form a tree: a path holds the reads of one walk, and
 * another branches off at a read, keyed by the value found there. However many stacks share a pc
 * and sp, recognising one costs its own reads and a hash look-up for each branch taken. */
#include "base/site.h"

#include "base/module.h"
#include "base/thread.h"
#include "base/unwind.h"

enum {
    BUCKET_BITS = 11,
    POOL_WORDS = 31 * 1024
};

/* A root's is its caller's pc and sp. A branch's is the read where it starts, and the value. */
struct key {
    uintptr_t place, value;
};

struct path {
    struct key key;
    cg_site site;
    uint16_t next;
    uint8_t depth;
    uint8_t read_count;
    struct cg_read reads[];
};

/* A path is named by its offset in the pool, counted in words from 1. A full pool starts afresh. */
struct memo {
    uintptr_t caller_fp; /* gives the register an address, to be checked like any other word */
    unsigned generation;
    uint16_t used_words;
    volatile bool is_busy; /* a signal handler then does without the memo */
    uint16_t buckets[1 << BUCKET_BITS];
    struct cg_read_log log;
    uintptr_t pool[POOL_WORDS];
};

_Static_assert(POOL_WORDS < UINT16_MAX, "paths are named in 16 bits");
_Static_assert(CG_COUNT(((struct cg_read_log *)0)->reads) <= UINT8_MAX, "and count reads in 8");

static cg_site intern_or_shorten(const uintptr_t *frames, size_t count) {
    cg_site site = cg_site_intern(frames, count);
    return site ? site : cg_site_of_pc(frames[0]);
}

static CG_NOINLINE cg_site walk(const struct cg_caller *caller, unsigned depth,
                                struct cg_read_log *log) {
    uintptr_t frames[CG_SITE_MAX_FRAMES];
    return intern_or_shorten(frames, cg_unwind_trace(caller, frames, depth, log));
}

CG_INLINE uint16_t *bucket_of(struct memo *memo, struct key key) {
    return &memo->buckets[cg_hash_bits(key.place + (key.value << 20), BUCKET_BITS)];
}

CG_INLINE struct path *path_named(struct memo *memo, size_t name) {
    return (struct path *)&memo->pool[name - 1];
}

CG_INLINE const struct path *find(struct memo *memo, struct key key, unsigned depth) {
    for (size_t name = *bucket_of(memo, key); name;) {
        const struct path *path = path_named(memo, name);
        if (CG_LIKELY(path->key.place == key.place && path->key.value == key.value &&
                      path->depth == depth))
            return path;
        name = path->next;
    }
    return NULL;
}

static CG_COLD void forget_all(struct memo *memo, unsigned generation) {
    for (size_t i = 0; i < CG_COUNT(memo->buckets); i++)
        memo->buckets[i] = 0;
    memo->used_words = 0;
    memo->generation = generation;
}

/* Walks the stack, whose first `shared` reads are in the tree already, and adds the rest. */
static CG_NOINLINE cg_site learn(struct memo *memo, const struct cg_caller *caller, unsigned depth,
                                 struct key key, size_t shared) {
    struct cg_read_log *log = &memo->log;
    log->fp_address = &memo->caller_fp;
    cg_site site = walk(caller, depth, log);
    if (!site || !log->is_repeatable || log->count < shared ||
        (shared && log->reads[shared - 1].value != key.value))
        return site;

    size_t count = log->count - shared;
    size_t words = (sizeof(struct path) + count * sizeof(struct cg_read)) / sizeof(uintptr_t);
    if (memo->used_words + words > POOL_WORDS) {
        forget_all(memo, memo->generation);
        return site;
    }
    uint16_t name = memo->used_words + 1, *bucket = bucket_of(memo, key);
    struct path *path = path_named(memo, name);
    *path = (struct path){key, site, *bucket, depth, count};
    for (size_t i = 0; i < count; i++)
        path->reads[i] = log->reads[shared + i];
    memo->used_words += words;
    *bucket = name;
    return site;
}

CG_INLINE cg_site recall(struct memo *memo, const struct cg_caller *caller, unsigned depth) {
    struct key key = {caller->pc, caller->sp};
    size_t shared = 0;
    memo->caller_fp = caller->fp;
    for (const struct path *path; CG_LIKELY(path = find(memo, key, depth));) {
        /* In order: only the reads before it show that an address still lies in a live frame. */
        const struct cg_read *read = path->reads, *end = read + path->read_count;
        while (read < end && CG_LIKELY(*read->address == read->value))
            read++;
        if (read == end)
            return path->site;
        key = (struct key){(uintptr_t)read, *read->address};
        shared += (size_t)(read - path->reads) + 1;
    }
    return learn(memo, caller, depth, key, shared);
}

CG_HOT cg_site cg_site_of(const struct cg_caller *caller, unsigned depth) {
    if (depth <= 1)
        return depth ? cg_site_of_pc(caller->pc) : 0;
    depth = cg_min(depth, CG_SITE_MAX_FRAMES);
    struct memo *memo = cg_thread_storage(CG_SLOT_SITES, sizeof *memo);
    if (CG_UNLIKELY(!memo || memo->is_busy))
        return walk(caller, depth, NULL);

    memo->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    unsigned generation = cg_modules_generation();
    if (CG_UNLIKELY(memo->generation != generation))
        forget_all(memo, generation);
    cg_site site = recall(memo, caller, depth);
    atomic_signal_fence(memory_order_seq_cst);
    memo->is_busy = false;
    return site;
}

cg_site cg_site_of_signal(const void *context) {
    uintptr_t frames[CG_SITE_MAX_FRAMES];
    return intern_or_shorten(frames, cg_unwind_trace_signal(context, frames, CG_COUNT(frames)));
}
