/* What the program has done: each thread's latest CUDA calls, and counts for the summary. */
#pragma once

#include "os/thread.h"
#include "unwind/site.h"

/* Each count's key in the summary record, and its words under "Not checked" if it is a blind spot.
 * A check that samples counts its tries, and ends its row with CG_OUT_OF(the row of its total). */
#define CG_OUT_OF(name) .is_sampled = true, .total = CG_COUNT_##name
#define CG_COUNTS(X)                                                                               \
    X(CALLS, "calls_checked", NULL)                                                                \
    X(COPIES, "copies_checked", NULL)                                                              \
    X(LAUNCHES, "launches", NULL)                                                                  \
    X(MESSAGES, "messages_checked", NULL)                                                          \
    X(WATCHABLE_COPIES, "copies_in_flight", NULL)                                                  \
    X(WATCHES_TRIED, "copies_in_flight_tried", "copies in flight passed over by sampling",         \
      CG_OUT_OF(WATCHABLE_COPIES))                                                                 \
    X(WATCHABLE_LAUNCHES, "launches_given_host_memory", NULL)                                      \
    X(LAUNCH_WATCHES_TRIED, "launches_given_host_memory_tried",                                    \
      "kernels' host buffers passed over by sampling", CG_OUT_OF(WATCHABLE_LAUNCHES))              \
    X(SLOW_GUARDS, "gpu_guards_due", NULL)                                                         \
    X(SLOW_GUARDS_TRIED, "gpu_guards_tried", "reads of guards on the GPU passed over by sampling", \
      CG_OUT_OF(SLOW_GUARDS))                                                                      \
    X(DEVICE_BLOCKS, "device_guards_due", NULL)                                                    \
    X(DEVICE_BLOCKS_TRIED, "device_guards_tried",                                                  \
      "guards of busy sites' device blocks passed over", CG_OUT_OF(DEVICE_BLOCKS))                 \
    X(QUARANTINES, "quarantines_due", NULL)                                                        \
    X(QUARANTINES_TRIED, "quarantines_tried",                                                      \
      "the holding back of busy sites' CUDA blocks passed over", CG_OUT_OF(QUARANTINES))           \
    X(MESSAGE_RACES, "message_races_due", NULL)                                                    \
    X(MESSAGE_RACES_TRIED, "message_races_tried", "possible races with MPI passed over",           \
      CG_OUT_OF(MESSAGE_RACES))                                                                    \
    X(LIBC_VARIABLES, "libc_variables_due", NULL)                                                  \
    X(LIBC_VARIABLES_TRIED, "libc_variables_tried",                                                \
      "locals and globals in libc calls passed over", CG_OUT_OF(LIBC_VARIABLES))                   \
    X(COMPARISONS, "comparisons_due", NULL)                                                        \
    X(COMPARISONS_TRIED, "comparisons_tried", "short memcmp calls passed over",                    \
      CG_OUT_OF(COMPARISONS))                                                                      \
    X(FLIGHTS, "copies_watched_in_flight", NULL)                                                   \
    X(CUDA_BLOCKS, "cuda_blocks", NULL)                                                            \
    X(FENCED_BLOCKS, "blocks_fenced", NULL)                                                        \
    X(WATCHED_BLOCKS, "blocks_given_watchpoints", NULL)                                            \
    X(EXPIRED_WATCHPOINTS, "watchpoints_timed_out", NULL)                                          \
    X(LEAK_SCANS, "leak_scans", NULL)                                                              \
    X(OMITTED_NOTES, "notes_omitted", "notes too many to show")                                    \
    X(UNKNOWN_BOUNDS, "buffers_of_unknown_bounds", "copy buffers of unknown bounds")               \
    X(UNREAD_HEAP_GUARDS, "heap_guards_unread", "heap guards on protected or missing pages")       \
    X(UNGUARDED_BLOCKS, "cuda_blocks_unguarded", "CUDA blocks left without guards")                \
    X(UNREAD_GUARDS, "guards_unread", "guards that could not be read")                             \
    X(UNHELD_BLOCKS, "freed_blocks_not_held",                                                      \
      "later use of freed blocks that could not be held back")                                     \
    X(UNWATCHED_COPIES, "copies_unwatched", "copies in flight that could not be watched")          \
    X(GATED_COPIES, "copies_behind_gates",                                                         \
      "copies in flight behind work that may change their buffer")                                 \
    X(REUSED_HANDLES, "handles_maybe_reused", "handles that may have been made anew")              \
    X(UNKNOWN_ORDER, "stream_order_unknown", "uses of the same bytes whose order is unknown")      \
    X(FORGOTTEN_USES, "stream_uses_forgotten", "races with queued work too old to remember")       \
    X(UNREAD_MESSAGES, "messages_unread", "collectives whose buffers cuguard does not follow")     \
    X(UNJUDGED_RECEIVES, "receives_unjudged", "the messages of receives that may not fit")         \
    X(FORGOTTEN_REQUESTS, "requests_forgotten", "MPI requests too many to remember")               \
    X(EXPIRED_HOLDS, "holds_timed_out", "races of MPI with work that did not end in time")         \
    X(UNKNOWN_GRAPHS, "graph_launches_unread",                                                     \
      "launches of graphs with copies that cuguard could not follow")                              \
    X(UNCHECKED_BRANCHES, "graph_branches_unchecked", "races between the branches of a graph")     \
    X(SKIPPED_LEAK_SCANS, "leak_scans_skipped", "leaks, in scans that were skipped or cut short")  \
    X(SKIPPED_EXIT_CHECKS, "exit_checks_skipped",                                                  \
      "device guards and leaks at an exit during a CUDA call or a signal handler")                 \
    X(BLIND_LEAK_SCANS, "leak_scans_without_roots",                                                \
      "leaks, in scans that could not list all memory and threads")                                \
    X(OPEN_IGNORE_SCOPES, "ignore_scopes_left_open",                                               \
      "all that followed a cuguard_ignore_begin with no end")                                      \
    X(UNKNOWN_ENTRIES, "driver_entries_unknown", "driver entries newer than cuguard")

enum cg_count {
#define X(name, ...) CG_COUNT_##name,
    CG_COUNTS(X)
#undef X
    CG_COUNT_KINDS
};

extern CG_HIDDEN const struct cg_count_row {
    const char *key, *blind_spot;
    bool is_sampled;
    enum cg_count total;
} cg_count_rows[CG_COUNT_KINDS];

struct cg_past_call {
    const char *entry;
    const char *kernel;
    uint64_t order; /* among the calls of all threads */
    size_t bytes;
    cg_site site;
    int result;
    unsigned thread;
};

enum {
    CG_HISTORY_CALLS = 16
};

struct cg_history {
    uint64_t counts[CG_COUNT_KINDS];
    uint64_t latest_order;
    unsigned thread;
    struct cg_past_call calls[CG_HISTORY_CALLS];
    const struct cg_past_call *_Atomic in_progress;
    uint64_t watched_call, watched_since_ns; /* for the thread that looks for hangs */
};

/* The calling thread's, once it has one. */
extern CG_HIDDEN CG_THREAD_LOCAL struct cg_history *cg_this_history;

/* For the threads that have none. */
extern CG_HIDDEN struct cg_history cg_shared_history;

CG_COLD struct cg_history *cg_history_attach(void);

/* The calling thread's. Never NULL: without memory, threads share one. */
static inline struct cg_history *cg_history_self(void) {
    return CG_LIKELY(cg_this_history) ? cg_this_history : cg_history_attach();
}

static inline void cg_count(enum cg_count count) {
    cg_history_self()->counts[count]++;
}

/* Counts a call and returns its place in the ring. `moment` never falls, in any thread. */
static inline struct cg_past_call *cg_history_begin_call(struct cg_history *history,
                                                         const char *entry, cg_site site,
                                                         uint64_t moment) {
    uint64_t number = history->counts[CG_COUNT_CALLS]++;
    struct cg_past_call *call = &history->calls[number % CG_HISTORY_CALLS];
    history->latest_order = cg_max(history->latest_order + 1, moment << 16);
    *call = (struct cg_past_call){entry, NULL, history->latest_order, 0, site, 0, history->thread};
    atomic_store_explicit(&history->in_progress, call, memory_order_release);
    return call;
}

/* Over all threads, which may be running. */
uint64_t cg_history_total(enum cg_count count);
/* Copies the latest calls of all threads, oldest first; returns how many. */
size_t cg_history_latest(struct cg_past_call *calls, size_t capacity);

void cg_history_after_fork(void);
