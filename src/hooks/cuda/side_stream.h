/* cuguard's own work on the GPU. It runs in a private non-blocking stream of each context, in
 * relaxed capture mode, so that it neither waits for the program's work nor ruins a capture. */
#pragma once

#include "hooks/cuda/library.h"
#include "model/services.h"

/* Makes a context current, and the thread's capture mode relaxed, until cg_visit_end. */
struct cg_visit {
    bool has_pushed;
    CUstreamCaptureMode mode;
};

bool cg_visit_begin(struct cg_visit *visit, CUcontext context);
void cg_visit_end(struct cg_visit *visit);

/* See struct cg_services. */
bool cg_side_stream_write_guard(void *context, uintptr_t start, size_t bytes);
int cg_side_stream_read(void *context, uintptr_t start, size_t bytes, void *contents);

struct cg_marker cg_side_stream_mark(const struct cg_call *call);
const char *cg_side_stream_snapshot(const struct cg_call *call, uintptr_t start);
bool cg_side_stream_queue_guard_write(const struct cg_call *call, uintptr_t start);
const char *cg_side_stream_queue_guard_read(const struct cg_call *call, uintptr_t start,
                                            size_t bytes, size_t place);

/* Fills fresh device memory with bytes that read as NaN, and waits for that. */
void cg_side_stream_fill(CUcontext context, uintptr_t start, size_t bytes);

/* Sets the context up now: later, with work queued, that could make the host wait. */
void cg_side_streams_note_context(CUcontext context);
void cg_side_streams_forget(CUcontext context);
