/* The facts of a finding or a note. Checks fill them in; only this module words them. */
#pragma once

#include "memory/block.h"

enum cg_origin {
    CG_ORIGIN_UNKNOWN,
    CG_ORIGIN_HOST,
    CG_ORIGIN_DEVICE,
    CG_ORIGIN_ENVIRONMENT
};

/* How much the evidence shows. What could not be checked has none, and is counted: see history.h.
 */
enum cg_strength {
    CG_REMARK,    /* accuses no one, like the account of a hang */
    CG_SUSPECTED, /* a correct program could do this, but rarely does */
    CG_PROVEN
};

/* Each problem, the kind under which users know it, and the family that words it. */
/* clang-format off */
#define CG_PROBLEMS(X) \
    X(COPY_PAST_END,          "transfer-overrun", copy) \
    X(COPY_BEFORE_START,      "transfer-overrun", copy) \
    X(COPY_PAST_REGISTRATION, "transfer-overrun", copy) \
    X(COPY_PAST_ROOM,         "transfer-overrun", copy) \
    X(COPY_OF_POISONED,       "transfer-overrun", copy) \
    X(COPY_OVER_OWNER,        "bad-pointer",      copy) \
    X(COPY_OF_FREED,          "use-after-free",   copy) \
    X(COPY_OF_RETURNED,       "use-after-free",   copy) \
    X(COPY_OF_NULL,           "bad-pointer",      copy) \
    X(COPY_OF_UNMAPPED,       "bad-pointer",      copy) \
    X(COPY_TO_READ_ONLY,      "bad-pointer",      copy) \
    X(COPY_IN_WRONG_SPACE,    "bad-pointer",      wrong_space) \
    X(UPLOAD_OF_UNWRITTEN,    "uninitialized-copy", unwritten) \
    X(UPLOAD_OF_CAPACITY,     "uninitialized-copy", unwritten) \
    X(DOWNLOAD_OF_UNWRITTEN,  "uninitialized-copy", unwritten) \
    X(GUARD_DAMAGED,          "overrun",          damage) \
    X(KERNEL_DAMAGED_GUARD,   "kernel-overrun",   damage) \
    X(FREED_BLOCK_DAMAGED,    "use-after-free",   damage) \
    X(LOCAL_DAMAGED,          "stack-smash",      damage) \
    X(ACCESS_OUTSIDE_BLOCK,   "overrun",          access) \
    X(ACCESS_OUTSIDE_LOCAL,   "stack-smash",      access) \
    X(ACCESS_TO_FREED,        "use-after-free",   access) \
    X(ACCESS_TO_DEVICE,       "bad-pointer",      access) \
    X(CALL_OUTSIDE_BLOCK,     "overrun",          libc_call) \
    X(CALL_OUTSIDE_LOCAL,     "stack-smash",      libc_call) \
    X(CALL_ON_FREED,          "use-after-free",   libc_call) \
    X(DOUBLE_FREE,            "bad-free",         free) \
    X(INTERIOR_FREE,          "bad-free",         free) \
    X(WRONG_FREE,             "bad-free",         free) \
    X(FREE_OF_UNKNOWN,        "bad-free",         free) \
    X(FREE_WHILE_REGISTERED,  "bad-free",         free) \
    X(FAILED_RESULT_USED,     "call-failed",      failure) \
    X(NEGATIVE_SIZE,          "call-failed",      failure) \
    X(IMPOSSIBLE_LAUNCH,      "call-failed",      failure) \
    X(CALL_FAILED,            "call-failed",      failure) \
    X(KERNEL_FAULT,           "kernel-fault",     kernel_fault) \
    X(KERNEL_GIVEN_PAGEABLE,  "bad-pointer",      kernel_argument) \
    X(KERNEL_GIVEN_FREED,     "use-after-free",   kernel_argument) \
    X(ENVIRONMENT_FAILED,     "call-failed",      environment) \
    X(SOURCE_CHANGED,         "in-flight-race",   race) \
    X(TOUCHED_IN_FLIGHT,      "in-flight-race",   race) \
    X(RELEASED_IN_FLIGHT,     "in-flight-race",   race) \
    X(FRAME_LEFT_IN_FLIGHT,   "in-flight-race",   race) \
    X(MESSAGE_TOO_EARLY,      "in-flight-race",   early_message) \
    X(MESSAGE_BUFFER_USED,    "in-flight-race",   busy_buffer) \
    X(STREAM_RACE,            "stream-race",      stream_race) \
    X(BRANCH_RACE,            "stream-race",      stream_race) \
    X(HANDLE_DESTROYED,       "bad-handle",       handle) \
    X(HANDLE_OF_OTHER_DEVICE, "bad-handle",       handle) \
    X(LEAK,                   "leak",             leak) \
    X(UNRELEASED,             "leak",             leak) \
    X(HANG,                   "hang",             hang) \
    X(FRAME_SMASHED,          "stack-smash",      smashed_frame) \
    X(RETURNED_TO_GARBAGE,    "stack-smash",      smashed_frame) \
    X(RAN_OFF_STACK,          "stack-smash",      smashed_frame) \
    X(STACK_EXHAUSTED,        "stack-smash",      exhaustion) \
    X(LIBC_SAW_SMASH,         "stack-smash",      libc_abort) \
    X(LIBC_SAW_OVERRUN,       "overrun",          libc_abort) \
    X(LIBC_SAW_BAD_FREE,      "bad-free",         libc_abort) \
    X(CRASH,                  "crash",            crash) \
    X(ASAN_BAD_FREE,          "bad-free",         asan) \
    X(ASAN_STACK_OVERFLOW,    "stack-smash",      asan) \
    X(ASAN_BAD_CALL,          "call-failed",      asan) \
    X(ASAN_BAD_ACCESS,        "bad-pointer",      asan)
/* clang-format on */

enum cg_problem {
#define X(name, kind, family) CG_##name,
    CG_PROBLEMS(X)
#undef X
    CG_PROBLEM_COUNT
};

/* Other calls that a finding names: the role's key in the log, and its heading in the text. */
#define CG_ROLES(X)                                                                                \
    X(LAST_WHOLE, "last_seen_whole", "last seen whole at")                                         \
    X(FOUND_BROKEN, "found_broken", "found broken at")                                             \
    X(NEIGHBOUR, "neighbour", "that other block comes from")                                       \
    X(REGISTERED, "registered", "registered by")                                                   \
    X(RESULT_USED, "result_used", "its result is used by")                                         \
    X(ERROR_SEEN, "error_seen", "the error was returned by")                                       \
    X(COPY, "copy", "the copy was queued earlier by")                                              \
    X(OTHER_WAIT, "other_wait", "it was not covered by")                                           \
    X(OTHER_WORK, "other_work", "the other work:")                                                 \
    X(REQUEST, "request", "the request comes from")                                                \
    X(STREAM, "stream", "this call's stream comes from")                                           \
    X(OTHER_STREAM, "other_stream", "the other stream comes from")                                 \
    X(DESTROYED, "destroyed", "destroyed by")                                                      \
    X(CREATED, "created", "created by")                                                            \
    X(OTHER_HANDLE, "other_handle", "the other comes from")                                        \
    X(RECORDED, "recorded", "the graph's node comes from")                                         \
    X(PENDING, "pending", "pending:")                                                              \
    X(HOLDER, "holder", "held by")                                                                 \
    X(GROWING, "growing", "growing:")                                                              \
    X(SUSPECT, "suspect", "suspect:")

enum cg_role {
#define X(name, key, heading) CG_ROLE_##name,
    CG_ROLES(X)
#undef X
    CG_ROLE_COUNT
};

struct cg_related {
    enum cg_role role;
    const char *entry; /* the driver entry or libc function */
    cg_site site;
    const char *kernel; /* as the linker spells it */
    uint64_t count;     /* of launches or blocks */
    uint64_t bytes;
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

/* What keeps a race from being proven. */
enum cg_race_doubt {
    CG_RACE_IS_SURE,
    CG_RACE_COPY_HAS_FINISHED,
    CG_RACE_KERNEL_MAY_WRITE,
    CG_RACE_KERNEL_MAY_GATE,
    CG_RACE_KERNEL_MAY_NOT_USE,
    CG_RACE_HOST_MAY_POLL,
    CG_RACE_SENDER_MAY_WAIT
};

/* One of two pieces of queued work that touch the same bytes in no order. */
struct cg_racer {
    enum cg_deed {
        CG_READS,
        CG_WRITES,
        CG_MAY_WRITE, /* a kernel, through an argument that is not const */
        CG_FREES,
        CG_ALLOCATES
    } deed;
    bool is_kernel;
    enum cg_stream_kind {
        CG_CREATED_STREAM,
        CG_DEFAULT_STREAM,
        CG_PER_THREAD_STREAM
    } stream;
};

/* What is not known stays zero. */
struct cg_finding {
    enum cg_problem problem;
    enum cg_origin origin;
    enum cg_strength strength;
    bool is_guess; /* the origin is likely, not proven */
    bool stopped;  /* the call did not take place */

    const char *entry; /* the driver entry or libc function at `at`, if it is a call */
    cg_site at;

    struct cg_block buffer; /* none if its space is unknown */
    struct cg_access access;
    size_t excess_bytes;
    struct cg_damage damage;

    int error; /* the driver's */
    const char *error_name;
    const char *detail; /* a word that the problem's sentence needs: see wording/ */
    unsigned grid[3], threads[3];
    enum cg_race_doubt race_doubt;
    struct cg_racer racers[2]; /* the work at `at`, and that in the role of other work */
    bool host_buffers_intact;
    bool is_declared;           /* the buffer was given to the API, and its site is that call */
    bool is_recycled;           /* a pool gave the buffer bytes that the other work had */
    bool has_spilled;           /* a message came that was too long for the buffer */
    bool is_mpis_own;           /* MPI made both the buffer and the call */
    bool is_address_of_pointer; /* the buffer is a pointer variable */
    struct {
        size_t limit_bytes, blamed_bytes, blamed_frames;
        bool is_main_thread;
    } stack;
    struct {
        uint64_t blocks, bytes;
        bool is_unreachable; /* no pointer to them remains */
    } leak;
    struct {
        int own, other;
        const char *partner; /* the handle that is of the other; NULL if that is the current one */
    } devices;
    unsigned waited_seconds;
    struct {
        int signal;
        bool has_address, has_garbled_stack;
    } crash;

    /* The reporter fills these in. */
    const char *label;
    int thread;
    char thread_name[16];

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

/* The first related call in that role, or NULL; and how many there are. */
const struct cg_related *cg_finding_related(const struct cg_finding *finding, enum cg_role role);
size_t cg_finding_count_related(const struct cg_finding *finding, enum cg_role role);
/* The suspect at whose launch a device finding is placed, or NULL. */
const struct cg_related *cg_finding_culprit(const struct cg_finding *finding);

/* Whether the call is MPI's or NCCL's. */
bool cg_finding_is_of_message(const struct cg_finding *finding);

/* The one place that decides whether evidence makes a finding, or only a note. */
bool cg_is_note(const struct cg_finding *finding);
/* A note gets a short report, unless it is of a crash. */
static inline bool cg_is_brief(const struct cg_finding *finding) {
    return cg_is_note(finding) && finding->problem != CG_CRASH;
}

extern CG_HIDDEN const char *const cg_kind_names[CG_PROBLEM_COUNT];
extern CG_HIDDEN const char *const cg_strength_names[], *const cg_origin_names[];
extern CG_HIDDEN const char *const cg_space_names[CG_SPACE_COUNT];
extern CG_HIDDEN const struct cg_role_words { const char *key, *heading; } cg_roles[CG_ROLE_COUNT];
