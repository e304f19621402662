/* Blocks with a span of their own, and the freed spans that wait to be used again. */
#pragma once

#include "heap/heap.h"
#include "heap/span.h"

struct cg_large;

/* NULL if memory ran out. `room`, at least the size, is how far the block should be able to grow.
 */
void *cg_large_alloc(size_t size, size_t room, size_t alignment, bool is_zeroed, cg_site site);
/* Its bytes are zeros. NULL if it cannot have the fence. */
void *cg_large_alloc_fenced(size_t size, size_t alignment, enum cg_fence fence, cg_site site);
/* These two take a live block. Resizing never copies: it returns NULL instead. */
void cg_large_free(struct cg_large *large, cg_site site);
void *cg_large_resize(struct cg_large *large, size_t size, cg_site site);
/* Lets go of every freed span; false if there was none. */
bool cg_large_release_freed(cg_site site);

/* As cg_heap_expect and cg_heap_after_fork. */
void cg_large_expect(struct cg_large *large, enum cg_page_change change, uintptr_t start,
                     uintptr_t end);
void cg_large_after_fork(struct cg_large *large);

/* These are signal-safe, and take any descriptor. */
bool cg_large_block(struct cg_large *large, struct cg_block *block);
bool cg_large_check(struct cg_large *large, struct cg_heap_damage *found);
uintptr_t cg_large_sound_block_around(struct cg_large *large, uintptr_t start, size_t bytes);
void cg_large_mark(struct cg_large *large);
bool cg_large_is_marked(const struct cg_large *large);
