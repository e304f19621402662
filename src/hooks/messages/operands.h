/* From a call's arguments to the bytes that it sends and receives. */
#pragma once

#include "hooks/messages/entry.h"

struct cg_datatype {
    ptrdiff_t size, extent, true_start, true_span;
    bool is_basic;
    bool
        has_addresses; /* its displacements are in bytes, and may lead from one buffer to another */
};

/* What MPI and NCCL each say in their own way. */
struct cg_dialect {
    /* NULL where nothing is known. */
    const struct cg_datatype *(*datatype)(uintptr_t handle);
    bool (*place_in)(uintptr_t communicator, int *rank, int *ranks);
    bool (*is_from_no_peer)(uintptr_t matched);
    uintptr_t in_place;
    int no_peer;
};

/* False, and counted, if the call cannot be followed. */
bool cg_message_read(const struct cg_message_call *call, const struct cg_dialect *dialect,
                     struct cg_message *message);
