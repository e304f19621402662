/* One rule for every freed block: it waits in a queue until the queue holds more than its share,
 * and the oldest leaves first. Large blocks share half of the bytes, and threads the other half.
 * A thread's queues are also bounded in length, which for tiny blocks is the only bound. */
#pragma once

#include "base/compiler.h"

extern CG_HIDDEN _Atomic size_t cg_quarantine_bytes;

/* Whether the oldest of so many blocks may leave. The newest waits whatever its size, unless there
 * is no quarantine. */
static inline bool cg_quarantine_is_over(size_t blocks, size_t bytes, size_t share_bytes) {
    return bytes > share_bytes && (blocks > 1 || !cg_quarantine_bytes);
}
