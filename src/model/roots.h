/* Where the program may keep pointers, apart from its blocks. The kernel merges anonymous mappings,
 * so the program's are told from cuguard's and the driver's by who called mmap. */
#pragma once

#include "unwind/site.h"

/* On the main thread, before main. */
void cg_roots_start(void);

void cg_roots_add(uintptr_t start, size_t bytes);
/* Returns whether any of the range was a root. */
bool cg_roots_remove(uintptr_t start, size_t bytes);

enum cg_root_kind {
    CG_ROOT_PROGRAM,
    CG_ROOT_STACK,
    CG_ROOT_FAKE_STACK, /* see asan/fake_stack.h */
    CG_ROOT_DRIVER      /* knows every CUDA block, so it keeps only heap blocks alive */
};

typedef void cg_root_visitor(uintptr_t start, uintptr_t end, enum cg_root_kind kind);

/* The caller's stack counts from `frame` up, since cuguard's own frames hold stale pointers; not at
 * all for UINTPTR_MAX. The ranges may be unmapped at any moment. False if some roots could not be
 * listed. */
bool cg_roots_each(uintptr_t frame, cg_root_visitor *visit);
