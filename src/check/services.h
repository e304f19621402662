/* What the checks may ask of the driver. The driver layer fills this in before the first fact. */
#pragma once

#include "memory/cuda_block.h"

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

struct cg_services {
    struct cg_pointer_facts (*describe)(uintptr_t address);
    const char *(*error_name)(int error);
    /* Waits as a free does. Returns the driver's error, or -1 where waiting is not allowed now. */
    int (*wait_for_context)(void *context);
    /* Guards in device memory. Neither waits for the program's work. The read returns as above. */
    bool (*write_device_guard)(void *context, uintptr_t start, size_t bytes);
    int (*read_device_guard)(void *context, uintptr_t start, size_t bytes, void *contents);
    /* Gives a quarantined block's memory back to the driver. */
    void (*release)(const struct cg_cuda_block *record);
};

extern CG_HIDDEN const struct cg_services *cg_services;
