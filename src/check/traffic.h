/* What queued work may do to host memory. A copy's source may change with good reason if earlier
 * work fills it, or if the program holds the stream back until it has filled it itself. */
#pragma once

#include "check/call.h"
#include "check/order.h"

/* Each takes the moment of work that was just queued. */
void cg_traffic_copies(const struct cg_call *call, struct cg_stream *stream, uint64_t moment);
void cg_traffic_writes(struct cg_stream *stream, uint64_t moment, uintptr_t start, size_t bytes);
/* A gate may wait for the host, or write host memory that cuguard does not know: a host function,
 * a wait for a value, a kernel that is given host-visible memory. */
void cg_traffic_gate(const struct cg_call *call, struct cg_stream *stream, uint64_t moment);

/* Whether work queued now would be behind a gate that is not known to be passed. */
bool cg_traffic_is_gated(const struct cg_stream *stream);
/* Whether unfinished work of any stream may write into the range. */
bool cg_traffic_may_write(uintptr_t start, size_t bytes);

/* Adds each stream's latest unfinished copy and gate. */
void cg_traffic_list_pending(struct cg_finding *finding);
