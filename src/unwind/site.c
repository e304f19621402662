/* Captures stacks, and recognises a repeated one without unwinding.
 *
 * Each thread remembers the words that its walks read. Walks from one pc and sp read the same
 * addresses until a value differs, so they form a tree: a path holds the reads of one walk, and
 * another branches off at a read, keyed by the value found there. However many stacks share a pc
 * and sp, recognising one costs its own reads and a hash look-up for each branch taken. */
#include "unwind/site.h"

#include "os/module.h"
#include "os/os.h"
#include "os/thread.h"
#include "unwind/python.h"
#include "unwind/unwind.h"
#include <signal.h>

enum {
    INTERPRETERS_FRAMES = 4,
    WALKS_BEFORE_MEMO = 128,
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
    struct cg_read reads[]; /* ends with end_of_path */
};

/* A read that never matches, which spares the loop over a path a second test. */
static const uintptr_t zero;
static const struct cg_read end_of_path = {&zero, 1};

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

static CG_NOINLINE cg_site walk(const struct cg_caller *caller, unsigned depth,
                                struct cg_read_log *log) {
    uintptr_t frames[CG_SITE_MAX_FRAMES];
    return cg_site_intern(frames, cg_unwind_trace(caller, frames, depth, log));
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

/* Where a stack leaves the tree, after that many reads. */
struct parting {
    struct key key;
    size_t shared;
};

/* Walks the stack, and adds the reads that are not in the tree. */
static cg_site learn(struct memo *memo, const struct cg_caller *caller, unsigned depth,
                     struct parting parting) {
    const struct key key = parting.key;
    const size_t shared = parting.shared;
    struct cg_read_log *log = &memo->log;
    log->fp_address = &memo->caller_fp;
    cg_site site = walk(caller, depth, log);
    if (!site || !log->is_repeatable || log->count < shared ||
        (shared && log->reads[shared - 1].value != key.value))
        return site;

    size_t count = log->count - shared;
    size_t words = (sizeof(struct path) + (count + 1) * sizeof(struct cg_read)) / sizeof(uintptr_t);
    if (memo->used_words + words > POOL_WORDS) {
        forget_all(memo, memo->generation);
        return site;
    }
    uint16_t name = memo->used_words + 1, *bucket = bucket_of(memo, key);
    struct path *path = path_named(memo, name);
    *path = (struct path){key, site, *bucket, depth};
    for (size_t i = 0; i < count; i++)
        path->reads[i] = log->reads[shared + i];
    path->reads[count] = end_of_path;
    memo->used_words += words;
    *bucket = name;
    return site;
}

/* 0 if the stack is not in the tree. */
CG_INLINE cg_site recall(struct memo *memo, const struct cg_caller *caller, unsigned depth,
                         struct parting *parting) {
    *parting = (struct parting){{caller->pc, caller->sp}, 0};
    memo->caller_fp = caller->fp;
    for (const struct path *path; CG_LIKELY(path = find(memo, parting->key, depth));) {
        /* In order: only the reads before it show that an address still lies in a live frame. */
        const struct cg_read *read = path->reads;
#pragma GCC unroll 4
        while (CG_LIKELY(*read->address == read->value))
            read++;
        if (CG_LIKELY(read->address == end_of_path.address))
            return path->site;
        parting->key = (struct key){(uintptr_t)read, *read->address};
        parting->shared += (size_t)(read - path->reads) + 1;
    }
    return 0;
}

CG_INLINE void set_busy(struct memo *memo, bool is_busy) {
    atomic_signal_fence(memory_order_seq_cst);
    memo->is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

static CG_NOINLINE cg_site recall_or_learn(const struct cg_caller *caller, unsigned depth) {
    if (depth <= 1)
        return depth ? cg_site_of_pc(caller->pc) : 0;
    depth = cg_min(depth, CG_SITE_MAX_FRAMES);
    /* The first few walks cost less than the memo's pages. */
    static CG_THREAD_LOCAL uint8_t walks;
    bool is_early = walks < WALKS_BEFORE_MEMO && !cg_thread_storage_if_made(CG_SLOT_SITES);
    walks += is_early;
    struct memo *memo = is_early ? NULL : cg_thread_storage(CG_SLOT_SITES, sizeof *memo);
    if (!memo || memo->is_busy)
        return walk(caller, depth, NULL);

    set_busy(memo, true);
    unsigned generation = cg_modules_generation();
    if (memo->generation != generation)
        forget_all(memo, generation);
    struct parting parting;
    cg_site site = recall(memo, caller, depth, &parting);
    if (!site)
        site = learn(memo, caller, depth, parting);
    set_busy(memo, false);
    return site;
}

CG_INLINE cg_site native_site_of(const struct cg_caller *caller, unsigned depth) {
    struct memo *memo = cg_thread_storage_if_made(CG_SLOT_SITES);
    if (CG_UNLIKELY(!memo || memo->is_busy || memo->generation != cg_modules_generation()))
        return recall_or_learn(caller, depth);
    struct parting unused;
    set_busy(memo, true);
    cg_site site = recall(memo, caller, depth, &unused);
    set_busy(memo, false);
    return CG_LIKELY(site) ? site : recall_or_learn(caller, depth);
}

CG_HOT cg_site cg_site_of(const struct cg_caller *caller, unsigned depth) {
    cg_site site = native_site_of(caller, depth);
    return CG_UNLIKELY(cg_python_is_read) ? cg_site_with_python(site, CG_PYTHON_MAX_FRAMES) : site;
}

/* The interpreter allocates all the time, and a script's buffers a frame or two below its line. */
cg_site cg_site_of_heap_call(const struct cg_caller *caller, unsigned depth) {
    cg_site site = native_site_of(caller, depth);
    if (CG_LIKELY(!cg_python_is_read))
        return site;
    if (cg_python_store_is_low() || cg_site_limit() > (1 << CG_SITE_BITS) / 2) {
        CG_STORE(cg_python_has_dropped, true);
        return site;
    }
    return cg_site_with_python(site, cg_python_is_interpreter(caller->pc) ? INTERPRETERS_FRAMES
                                                                          : CG_PYTHON_MAX_FRAMES);
}

static cg_site native_site_of_signal(const void *context) {
    struct cg_cursor cursor;
    cg_unwind_from_signal(&cursor, context);
    return cg_unwind_site(&cursor, 0);
}

/* A handler may have blocked the fault that ends a walk which has gone astray. */
static cg_site with_interrupted_python(cg_site site) {
    if (!cg_python_is_read)
        return site;
    uint64_t blocked = cg_signals_block_all();
    cg_signals_restore(blocked & ~(1ULL << (SIGSEGV - 1)));
    site = cg_site_with_python(site, CG_PYTHON_MAX_FRAMES);
    cg_signals_restore(blocked);
    return site;
}

cg_site cg_site_of_signal(const void *context) {
    return with_interrupted_python(native_site_of_signal(context));
}

cg_site cg_site_of_signal_from(const void *context, uintptr_t pc) {
    const uintptr_t *interrupted = NULL;
    uintptr_t frames[CG_SITE_MAX_FRAMES] = {pc + 1};
    size_t count =
        cg_min(cg_site_frames(native_site_of_signal(context), &interrupted), CG_COUNT(frames));
    for (size_t i = 1; i < count; i++)
        frames[i] = interrupted[i];
    return with_interrupted_python(cg_site_intern(frames, cg_max(count, 1)));
}
