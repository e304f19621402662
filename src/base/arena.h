/* Memory for cuguard's own records, apart from the program's heap. */
#pragma once

#include "base/compiler.h"

/* Zeroed, aligned to 16 (to 64 if the size is a multiple of 64) and never freed. NULL when memory
 * runs out. Lock-free and signal-safe. */
void *cg_arena_alloc(size_t bytes);
char *cg_arena_copy_text(const char *text, size_t length);

/* Recycles records of one size; the caller serialises its use. A record's memory stays readable
 * after it is given back, and all but its first word unchanged, so lock-free readers are safe. */
struct cg_recycler {
    void *unused;
};

void *cg_recycler_take(struct cg_recycler *recycler, size_t bytes); /* zeroed, or NULL */
void cg_recycler_give(struct cg_recycler *recycler, void *record);
