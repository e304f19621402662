/* The search for pointers to blocks. It cannot fault. */
#pragma once

#include "base/compiler.h"

struct cg_scan_request {
    size_t blocks;   /* about how many are live */
    uintptr_t frame; /* where the program's part of this thread's stack begins */
    bool is_at_exit;
    /* Also reads unaligned words, large blocks in full, and the start of GPU blocks, and holds the
     * heap still. A scan that is not thorough may call a block lost that is not. */
    bool is_thorough;
    uint64_t work_limit_ns;
};

/* Sets each account's lost blocks and bytes, under the census lock. False if it did not finish. */
bool cg_leak_scan_locked(const struct cg_scan_request *request);
