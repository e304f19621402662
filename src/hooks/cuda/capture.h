/* Which streams are capturing. A wait for a whole context would ruin any capture in it. */
#pragma once

#include "hooks/cuda/hook.h"

extern CG_HIDDEN _Atomic int cg_captures;

/* Whether any stream of the process may be capturing. */
static inline bool cg_capture_is_under_way(void) {
    return cg_captures > 0;
}

bool cg_stream_is_capturing(CUstream handle);

bool cg_on_begin_capture(struct cg_hook *hook, CUstream handle);
void cg_after_begin_capture(struct cg_hook *hook);
void cg_after_begin_capture_into_graph(struct cg_hook *hook);
void cg_after_end_capture(struct cg_hook *hook, const CUgraph *result);

/* A capture also ends with the stream that began it, and with its context. */
void cg_capture_end_of(struct cg_stream *stream);
void cg_captures_end_in(const struct cg_context *context);

/* Waits for the current context; -1 if a capture forbids that. None begins on its device meanwhile,
 * just as none begins during the driver's own free. */
int cg_wait_unless_capturing(void);
/* Likewise, for a stream of the current context. */
int cg_query_unless_capturing(CUstream stream);
