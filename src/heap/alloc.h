/* Allocates and frees guarded blocks. Nothing here changes errno; NULL means no memory. */
#pragma once

#include "unwind/site.h"

/* Call it before the others; later calls do nothing. It may call malloc, once all is ready. */
void cg_heap_start(void);

void *cg_heap_alloc(size_t size, const struct cg_caller *caller);
void *cg_heap_alloc_zeroed(size_t size, const struct cg_caller *caller);
/* The alignment is a power of two. */
void *cg_heap_alloc_aligned(size_t size, size_t alignment, const struct cg_caller *caller);

/* False, having done nothing, if the address is not the allocator's. */
bool cg_heap_free(void *pointer, const struct cg_caller *caller);
/* For an address that is the allocator's. After NULL the block is as it was. */
void *cg_heap_realloc(void *pointer, size_t size, const struct cg_caller *caller);
/* As requested; 0 unless a live block starts here. */
size_t cg_heap_size_of(const void *pointer);
