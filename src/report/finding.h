/* The facts of a finding or a note. Checks fill them in; only this module words them. */
#pragma once

#include "memory/block.h"

enum cg_origin {
    CG_ORIGIN_HOST,
    CG_ORIGIN_DEVICE,
    CG_ORIGIN_ENVIRONMENT,
    CG_ORIGIN_UNKNOWN
};

/* Each problem, and the kind under which users know it. */
#define CG_PROBLEMS(X)                                                                             \
    X(COPY_PAST_END, "transfer-overrun")                                                           \
    X(COPY_BEFORE_START, "transfer-overrun")                                                       \
    X(COPY_PAST_REGISTRATION, "transfer-overrun")                                                  \
    X(COPY_OF_FREED, "use-after-free")                                                             \
    X(COPY_OF_NULL, "bad-pointer")                                                                 \
    X(COPY_OF_UNMAPPED, "bad-pointer")                                                             \
    X(COPY_TO_READ_ONLY, "bad-pointer")                                                            \
    X(COPY_IN_WRONG_SPACE, "bad-pointer")                                                          \
    X(GUARD_DAMAGED, "overrun")                                                                    \
    X(KERNEL_DAMAGED_GUARD, "kernel-overrun")                                                      \
    X(FREED_BLOCK_DAMAGED, "use-after-free")                                                       \
    X(ACCESS_OUTSIDE_BLOCK, "overrun")                                                             \
    X(ACCESS_OUTSIDE_LOCAL, "stack-smash")                                                         \
    X(ACCESS_TO_FREED, "use-after-free")                                                           \
    X(ACCESS_TO_DEVICE, "bad-pointer")                                                             \
    X(DOUBLE_FREE, "bad-free")                                                                     \
    X(INTERIOR_FREE, "bad-free")                                                                   \
    X(WRONG_FREE, "bad-free")                                                                      \
    X(FREE_OF_UNKNOWN, "bad-free")                                                                 \
    X(FREE_WHILE_REGISTERED, "bad-free")                                                           \
    X(FAILED_RESULT_USED, "call-failed")                                                           \
    X(NEGATIVE_SIZE, "call-failed")                                                                \
    X(IMPOSSIBLE_LAUNCH, "call-failed")                                                            \
    X(CALL_FAILED, "call-failed")                                                                  \
    X(KERNEL_FAULT, "kernel-fault")                                                                \
    X(ASAN_BAD_FREE, "bad-free")                                                                   \
    X(ASAN_STACK_OVERFLOW, "stack-smash")                                                          \
    X(ASAN_BAD_CALL, "call-failed")                                                                \
    X(ASAN_BAD_ACCESS, "bad-pointer")

enum cg_problem {
#define X(name, kind) CG_##name,
    CG_PROBLEMS(X)
#undef X
};

/* Other calls that a finding names: the role's key in the log, and its heading in the text. */
#define CG_ROLES(X)                                                                                \
    X(LAST_WHOLE, "last_seen_whole", "last seen whole at")                                         \
    X(FOUND_BROKEN, "found_broken", "found broken at")                                             \
    X(REGISTERED, "registered", "registered by")                                                   \
    X(RESULT_USED, "result_used", "its result is used by")                                         \
    X(ERROR_SEEN, "error_seen", "the error was returned by")                                       \
    X(SUSPECT, "suspect", "suspect:")

enum cg_role {
#define X(name, key, heading) CG_ROLE_##name,
    CG_ROLES(X)
#undef X
};

struct cg_related {
    enum cg_role role;
    const char *entry; /* the driver entry or libc function */
    cg_site site;
    const char *kernel; /* as the linker spells it */
    uint64_t count;     /* of launches */
};

enum {
    CG_MAX_RELATED = 24
};

enum cg_access_kind {
    CG_ACCESS_UNKNOWN,
    CG_ACCESS_READ,
    CG_ACCESS_WRITE
};

struct cg_access {
    uintptr_t start;
    size_t bytes; /* 0 if unknown */
    enum cg_access_kind kind;
};

/* What is not known stays zero. */
struct cg_finding {
    enum cg_problem problem;
    enum cg_origin origin;
    bool is_guess; /* the origin is likely, not proven */
    bool is_note;  /* a correct program may do this too */
    bool stopped;  /* the call did not take place */

    const char *entry; /* the driver entry or libc function at `at`, if it is a call */
    cg_site at;

    struct cg_block buffer; /* none if its space is unknown */
    struct cg_access access;
    size_t excess_bytes;
    struct cg_damage damage;

    int error; /* the driver's */
    const char *error_name;
    const char *detail; /* a word that the problem's sentence needs: see wording.c */
    unsigned grid[3], threads[3];
    bool host_buffers_intact;

    size_t related_count;
    size_t related_omitted;
    struct cg_related related[CG_MAX_RELATED];
};

static inline void cg_finding_relate(struct cg_finding *finding, struct cg_related related) {
    if (finding->related_count < CG_MAX_RELATED)
        finding->related[finding->related_count++] = related;
    else
        finding->related_omitted++;
}

const char *cg_kind_name(enum cg_problem problem);
const char *cg_origin_name(enum cg_origin origin);
const char *cg_space_name(enum cg_space space);
const char *cg_role_key(enum cg_role role);
const char *cg_role_heading(enum cg_role role);
