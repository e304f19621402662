/* The guards of buffers that the program has declared. */
#pragma once

#include "model/call.h"

/* These return 0 or an errno value. The block has start, size, back guard and name. */
int cg_watch_add(const struct cg_call *call, struct cg_block block);
/* With `remembers`, the buffer is known as freed until another takes its place. */
int cg_watch_remove(const struct cg_call *call, uintptr_t start, bool remembers);

/* The memory is being released: verifies and drops the buffers in it. */
void cg_watch_drop_within(const struct cg_call *call, uintptr_t start, size_t bytes);

/* For a buffer that cannot be released meanwhile. */
enum cg_answer cg_watch_check(const struct cg_call *call, const struct cg_block *block);
/* The next few of an endless round, but for locals. For one thread only. */
void cg_watch_check_some(const struct cg_call *call, size_t buffers);
enum cg_answer cg_watch_check_all(const struct cg_call *call);

/* Drops the guards that a child did not inherit whole: their pages may have been kept from it. */
void cg_watch_after_fork(void);
