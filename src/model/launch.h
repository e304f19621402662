/* A launch of a kernel or a graph, as a fact: which blocks it is given. */
#pragma once

#include "model/call.h"
#include "model/launch_log.h"

enum {
    CG_LAUNCH_POINTERS = 32
};

struct cg_arguments {
    /* The first words that could be addresses, and a bit for each that is a whole argument and not
     * part of a struct. */
    size_t pointer_count;
    uint32_t whole_arguments;
    uint32_t in_large_struct; /* where many words are stale */
    /* By the kernel's mangled name. A pointer without `has_direction` may be read or written. */
    uint32_t has_direction, reads_only, is_volatile;
    uint8_t element_bytes[CG_LAUNCH_POINTERS]; /* of a builtin pointee, else 0 */
    bool has_null;
    bool reaches_host; /* by those that are not listed */
    bool is_unread;
    uintptr_t pointers[CG_LAUNCH_POINTERS];
};

struct cg_launch {
    const char *kernel;
    uint64_t threads; /* of the whole grid; 0 if unknown */
    struct cg_arguments arguments;

    /* Filled in by cg_launch_resolve. */
    struct cg_strays strays;
    uintptr_t freed_member; /* a word of a small struct that is the start of a freed block */
    bool reaches_host;
    size_t record_count;
    struct cg_cuda_block *records[CG_LAUNCH_POINTERS]; /* the live blocks that it is given */
};

void cg_launch_resolve(struct cg_launch *launch);
/* After the driver accepted it. Returns its entry in the log, with its moment. */
struct cg_launch_site cg_launch_queued(const struct cg_call *call, const struct cg_launch *launch);
