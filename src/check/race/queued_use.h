/* What one piece of queued work does to one block. */
#pragma once

#include "model/extent.h"
#include "model/order.h"
#include "model/services.h"

struct cg_queued_use {
    struct cg_queued_uses *table;
    struct cg_stream *stream;
    uint64_t moment;
    const struct cg_stream *follower; /* all of whose new work is known to come after it */
    enum cg_deed deed;
    bool is_kernel;
    bool has_no_direction; /* a kernel that is taken to read, and may write */
    bool is_collective;
    bool is_in_graph;
    bool follows_kernel; /* perhaps, within its graph */
    bool may_converse;   /* a kernel that may wait for a signal, or give one */
    bool writes_host;    /* so the host can see it end */
    cg_site site;
    const char *entry, *kernel;
    struct cg_extent extent; /* a kernel's runs from its pointer to the end of the buffer */
    uintptr_t source;        /* equal for writes that put the same bytes in the same place */
    struct cg_marker marker; /* behind it, if it was sampled */
};

/* The call is about to queue `later`, and no path that cuguard saw leads to it from `earlier`. */
void cg_stream_race_judge(const struct cg_call *call, const struct cg_cuda_block *record,
                          const struct cg_queued_use *earlier, const struct cg_queued_use *later);

/* Whether it can be shown. With `may_be_seen`, the host may know of its end before its stream does.
 */
bool cg_queued_use_is_pending(const struct cg_queued_use *use, bool may_be_seen);

/* Copies out the best evidence among the unfinished uses that `matches` accepts. */
bool cg_queued_uses_find(struct cg_cuda_block *record,
                         bool (*matches)(const struct cg_queued_use *use, const void *argument),
                         const void *argument, struct cg_queued_use *found);
/* Compares a new use with the latest ones of its block. */
void cg_queued_uses_check(const struct cg_call *call, struct cg_cuda_block *record,
                          const struct cg_queued_use *use);

enum cg_use_sort {
    CG_USE_BY_ALLOCATION,
    CG_USE_BY_KERNEL,
    CG_USE_BY_COPY
};

/* The place for a new use, or NULL. The caller fills it in, and closes it. It replaces one that has
 * the same stream and `likeness`. */
struct cg_queued_use *cg_queued_uses_open(struct cg_cuda_block *record,
                                          const struct cg_stream *stream, enum cg_use_sort sort,
                                          uint64_t likeness);
void cg_queued_uses_close(struct cg_queued_use *use);
/* Whether work queued in the stream now is known to follow them all. */
bool cg_queued_uses_precede(const struct cg_cuda_block *record, const struct cg_stream *stream);
void cg_queued_uses_drop(struct cg_cuda_block *record);
