/* The rows of calls.def, and one call of a row. All arguments of MPI and NCCL are integers or
 * pointers, so one signature serves every call: words beyond the real ones are passed on unread. */
#pragma once

#include "model/message.h"

enum {
    CG_MESSAGE_WORDS = 12
};

/* Each number is the position of an argument, or 0 for none. */
struct cg_operand {
    uint8_t buffer, count, type;
    uint8_t peer, matched; /* the buffer is not used for MPI_PROC_NULL, or its MPI_Message */
    uint8_t displacements;
    enum {
        CG_ONE_SHARE,
        CG_SHARE_FOR_EACH_RANK,
        CG_LISTED_SHARES, /* `count` is a list; without displacements, they follow one another */
        CG_OWN_OF_LIST
    } shares;
    enum {
        CG_AT_ALL,
        CG_AT_ROOT,
        CG_AT_OTHERS /* without a root, those but the first */
    } ranks;
};

struct cg_message_row {
    uint8_t last; /* MPI's request comes after it; for NCCL, it is the stream */
    uint8_t communicator, root;
    bool is_one_sided; /* so a flush of its window may complete it */
    struct cg_operand sends, receives;

    /* For a call that starts or completes requests. */
    uint8_t requests, request_count, flag, indices, index_count;
};

enum cg_message_library {
    CG_LIBRARY_MPI,
    CG_LIBRARY_NCCL,
    CG_MESSAGE_LIBRARIES
};

struct cg_message_call;
typedef int cg_message_handler(const struct cg_message_call *call);
typedef int cg_message_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct cg_message_entry {
    const char *name; /* with the P of the profiling interface before it */
    enum cg_message_library library;
    bool has_large_counts;
    const struct cg_message_row *row;
    cg_message_function *hook;
    cg_message_function *real;
};

/* Ends with NULL. */
extern CG_HIDDEN struct cg_message_entry *const cg_message_entries[];

struct cg_message_call {
    const struct cg_message_entry *entry;
    struct cg_caller caller;
    uintptr_t words[1 + CG_MESSAGE_WORDS]; /* the first stands for no argument, and is 0 */
};

CG_INLINE int cg_message_call_real(const struct cg_message_call *call) {
    const uintptr_t *word = call->words;
    return call->entry->real(word[1], word[2], word[3], word[4], word[5], word[6], word[7], word[8],
                             word[9], word[10], word[11], word[12]);
}

/* The call as the checks need it, but for its site. */
CG_INLINE void cg_message_call_begin(const struct cg_message_call *from, struct cg_call *call) {
    *call = (struct cg_call){.entry = from->entry->name + 1, .may_call_driver = true};
    call->caller.pc = from->caller.pc;
    call->caller.sp = from->caller.sp;
    call->caller.fp = from->caller.fp;
}

cg_message_handler cg_mpi_on_blocking, cg_mpi_on_request, cg_mpi_on_persistent, cg_mpi_on_start,
    cg_mpi_on_end, cg_mpi_on_free, cg_mpi_on_test, cg_mpi_on_status, cg_mpi_on_type_free,
    cg_mpi_on_rank, cg_mpi_on_finalize, cg_nccl_on_collective, cg_nccl_on_group_start,
    cg_nccl_on_group_end;
