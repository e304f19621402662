/* Call stacks, stored once and named by a small number. Everything here is lock-free, calls no
 * malloc, and may run in a signal handler or before any constructor. */
#pragma once

#include "base/compiler.h"

/* 0 is "unknown": also the answer once the store is full. Sites are dense, counted from 1. */
typedef uint32_t cg_site;
enum {
    CG_SITE_BITS = 20,
    CG_SITE_MAX_FRAMES = 48
};

/* The allocator's entry points. A block must be released by the family that allocated it. */
enum cg_heap_family {
    CG_BY_MALLOC,
    CG_BY_NEW,
    CG_BY_NEW_ARRAY,
    CG_BY_UNKNOWN
};

/* The registers of the code that called an entry point. */
struct cg_caller {
    uintptr_t pc, sp, fp;
    enum cg_heap_family family; /* of that entry point, if it is the allocator's */
};

#define CG_RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
/* For use in the entry point itself, which thereby keeps a frame pointer. */
#define CG_CALLER()                                                                                \
    ((struct cg_caller){CG_RETURN_ADDRESS, (uintptr_t)__builtin_dwarf_cfa(),                       \
                        *(uintptr_t *)__builtin_frame_address(0), CG_BY_MALLOC})
/* As three arguments, which leave the entry point no local to keep it from a tail call. */
#define CG_CALLER_APART CG_CALLER().pc, CG_CALLER().sp, CG_CALLER().fp

/* The caller's stack, at most `depth` frames. A stack seen recently costs one load per frame. */
cg_site cg_site_of(const struct cg_caller *caller, unsigned depth);
/* A stack of one frame, for where even that is too dear. */
cg_site cg_site_of_pc(uintptr_t return_address);
/* The stack at a signal, from the handler's third argument. */
cg_site cg_site_of_signal(const void *context);
/* The same, led by an instruction that has just run in the interrupted function. */
cg_site cg_site_of_signal_from(const void *context, uintptr_t pc);
/* A store that is nearly full keeps only the first frame. */
cg_site cg_site_intern(const uintptr_t *frames, size_t count);

/* The three functions above that walk a stack add the thread's Python frames by this one. */
cg_site cg_site_with_python(cg_site site, size_t depth);
/* As cg_site_of, for malloc and free, whose stacks would otherwise fill the store. */
cg_site cg_site_of_heap_call(const struct cg_caller *caller, unsigned depth);
/* Its stack for python.h, or 0. */
uint64_t cg_site_python(cg_site site);
/* The same site without them. */
cg_site cg_site_native(cg_site site);

/* Native frames run from the innermost outwards. Each is an address just past an instruction of
 * interest, so minus one lies within it: a return address, or an interrupted pc plus one. */
size_t cg_site_frames(cg_site site, const uintptr_t **frames);
/* One more than the largest site so far. */
cg_site cg_site_limit(void);
