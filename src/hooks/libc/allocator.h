/* The malloc family and C++'s new and delete, as the program calls them. */
#pragma once

#include "os/exports.h"
#include "unwind/site.h"

/* NULL if the guarded allocator serves the program's malloc; else the file name of the module that
 * does. */
const char *cg_malloc_other_owner(void);

/* Makes glibc's own free, realloc and malloc_usable_size safe for our blocks, for whoever looks
 * them up from now on. Calls nothing that a sanitizer intercepts. */
void cg_malloc_redirect_glibc(void);

/* The rest is for the other entry points. */

enum cg_malloc_mode {
    CG_MALLOC_UNDECIDED,
    CG_MALLOC_GUARDED,
    CG_MALLOC_FORWARDED /* to another allocator, which the program brought */
};
extern CG_HIDDEN _Atomic int cg_malloc_mode;

/* Returns whether calls are forwarded. */
bool cg_malloc_decide(void);

CG_INLINE bool cg_malloc_is_guarded(void) {
    return CG_LIKELY(cg_malloc_mode == CG_MALLOC_GUARDED);
}

CG_INLINE bool cg_malloc_is_forwarded(void) {
    return CG_UNLIKELY(cg_malloc_mode != CG_MALLOC_GUARDED) && cg_malloc_decide();
}

/* Sets errno and raises the event; returns NULL. */
void *cg_malloc_fail(size_t size, const struct cg_caller *caller);
void cg_malloc_free_foreign(void *pointer, const struct cg_caller *caller);

void cg_new_choose_routes(const struct link_map *next_allocator, bool is_malloc_ours);
