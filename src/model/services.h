/* What the checks may ask of the driver. Until the first CUDA call there is only `describe`. */
#pragma once

#include "model/call.h"
#include "model/cuda_block.h"

/* The driver's error codes that the checks tell apart. */
enum {
    CG_ERROR_INVALID_VALUE = 1,
    CG_ERROR_OUT_OF_MEMORY = 2
};

struct cg_pointer_facts {
    enum cg_space space; /* pinned, managed or device; unknown for any other memory */
    uintptr_t start;
    size_t size;
    void *context;
    bool is_pooled;
};

enum {
    CG_GUARD_PLACES = 64,
    CG_SLACK_PLACES = 64, /* which follow those */
    CG_PLACE_AHEAD = CG_GUARD_PLACES + CG_SLACK_PLACES,
    CG_SNAPSHOTS = 8192,
    CG_SNAPSHOT_BYTES = 120
};

struct cg_services {
    struct cg_pointer_facts (*describe)(uintptr_t address);
    const char *(*error_name)(int error);
    /* Waits as a free does. Returns the driver's error, or -1 where waiting is not allowed now. */
    int (*wait_for_context)(void *context);
    /* Neither waits for the program's work. The read takes any size, and returns as above. */
    bool (*write_device_guard)(void *context, uintptr_t start, size_t bytes);
    int (*read_device)(void *context, uintptr_t start, size_t bytes, void *contents);
    /* Both add work to the end of the call's stream. A snapshot of device memory lands at the
     * address returned, equal to `start` modulo 8, and lasts for the next CG_SNAPSHOTS; NULL on
     * failure. */
    struct cg_marker (*mark)(const struct cg_call *call);
    const char *(*snapshot)(const struct cg_call *call, uintptr_t start);
    /* Likewise, for a guard. A read, which may be shorter, lands in one of the places above. */
    bool (*queue_guard_write)(const struct cg_call *call, uintptr_t start);
    const char *(*queue_guard_read)(const struct cg_call *call, uintptr_t start, size_t bytes,
                                    size_t place);
    /* False where the stream cannot be asked now. */
    bool (*is_busy)(struct cg_stream *stream);
    bool (*can_use_pageable_memory)(void);
    /* Gives a quarantined block's memory back to the driver. */
    void (*release)(const struct cg_cuda_block *record);
};

extern CG_HIDDEN const struct cg_services *cg_services;

/* An error that an earlier kernel or the machine caused, and that every later call returns. */
bool cg_error_is_sticky(int error);
/* The first of those that any call met, or 0. The GPU's memory cannot be read from then on. */
extern CG_HIDDEN _Atomic int cg_sticky_error;
/* Keeps that up to date, and passes the error on. */
int cg_error_seen(int error);

struct cg_finding cg_failure_at(const struct cg_call *call, enum cg_problem problem, int error);
