#include "hooks/messages/mpi_abi.h"

#include "base/text.h"
#include "events/events.h"
#include "hooks/messages/attach.h"
#include "os/loader.h"
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_TYPE_BITS = 6,
    MPICH_KIND_BITS = 0x3c000000,
    MPICH_NULL_TYPE = 0x0c000000,
    MPICH_NULL_COMMUNICATOR = 0x04000000,
    MPICH_NO_PEERS_MESSAGE = 0x6c000000
};

/* All are given by their profiling names, so a profiler does not see cuguard's questions. */
static struct {
    int (*size)(uintptr_t type, int64_t *size);
    int (*extent)(uintptr_t type, ptrdiff_t *start, ptrdiff_t *extent);
    int (*true_extent)(uintptr_t type, ptrdiff_t *start, ptrdiff_t *span);
    int (*envelope)(uintptr_t type, int *integers, int *addresses, int *types, int *combiner);
    int (*large_envelope)(uintptr_t type, int64_t *integers, int64_t *addresses, int64_t *counts,
                          int64_t *types, int *combiner);
    int (*contents)(uintptr_t type, int integers, int addresses, int types, int *integer_list,
                    ptrdiff_t *address_list, void *type_list);
    int (*free_type)(void *type);
    int (*is_intercommunicator)(uintptr_t communicator, int *answer);
    int (*rank)(uintptr_t communicator, int *rank);
    int (*ranks)(uintptr_t communicator, int *ranks);
    int (*make_type)(int count, const int *lengths, const ptrdiff_t *places, uintptr_t element,
                     void *type);
    int (*commit_type)(void *type);
    uintptr_t null_type, null_communicator, no_peers_message;
} mpi;

bool cg_mpi_has_int_handles, cg_mpi_has_profiler;
static _Atomic uint64_t types_freed = 1;

struct known_type {
    uintptr_t handle;
    uint64_t types_freed; /* after which a handle may be another type's */
    struct cg_datatype type;
};

struct envelope {
    int integers, addresses, types;
};

/* The older question is an error for a type that was made with large counts. */
static struct envelope envelope_of(uintptr_t type) {
    struct envelope envelope = {0};
    int64_t ignored = 0, large_counts = 0;
    int combiner = 0;
    if (mpi.large_envelope)
        mpi.large_envelope(type, &ignored, &ignored, &large_counts, &ignored, &combiner);
    if (large_counts)
        return (struct envelope){1, 1, 1};
    mpi.envelope(type, &envelope.integers, &envelope.addresses, &envelope.types, &combiner);
    return envelope;
}

/* Struct, hindexed and hvector are made of both integers and addresses. Any other derived type is
 * made of one other, which the caller of MPI_Type_get_contents has to free. */
static bool has_addresses(uintptr_t type) {
    for (bool is_own = false;; is_own = true) {
        const struct envelope envelope = envelope_of(type);
        if (!envelope.types)
            return false;
        uintptr_t inner = 0;
        ptrdiff_t bounds[2];
        int *integers = envelope.types > 1 || (envelope.integers && envelope.addresses)
                            ? NULL
                            : malloc(((size_t)envelope.integers + 1) * sizeof *integers);
        if (integers)
            mpi.contents(type, envelope.integers, envelope.addresses, 1, integers, bounds, &inner);
        free(integers);
        if (is_own)
            mpi.free_type(&type);
        if (!inner)
            return true;
        type = inner;
    }
}

/* MPICH's handles tell their kind. */
static bool is_datatype(uintptr_t handle) {
    return handle && handle != mpi.null_type &&
           (!cg_mpi_has_int_handles || (handle & MPICH_KIND_BITS) == MPICH_NULL_TYPE);
}

CG_NOINLINE static const struct cg_datatype *learn_type(struct known_type *known,
                                                        uintptr_t handle) {
    uint64_t freed = types_freed;
    struct cg_datatype type = {0};
    ptrdiff_t start = 0;
    int64_t size = 0;
    cg_event_mpi_is_used();
    if (!is_datatype(handle) || mpi.size(handle, &size) ||
        mpi.extent(handle, &start, &type.extent) ||
        mpi.true_extent(handle, &type.true_start, &type.true_span))
        return NULL;
    type.size = size;
    type.is_basic = !envelope_of(handle).types;
    type.has_addresses = has_addresses(handle);
    *known = (struct known_type){handle, freed, type};
    return &known->type;
}

CG_HOT static const struct cg_datatype *datatype(uintptr_t word) {
    uintptr_t handle = cg_mpi_handle(word);
    struct known_type *known =
        cg_thread_storage(CG_SLOT_DATATYPES, sizeof *known << KNOWN_TYPE_BITS);
    if (!known)
        return NULL;
    known += cg_hash_bits(handle, KNOWN_TYPE_BITS);
    return CG_LIKELY(known->handle == handle && known->types_freed == types_freed)
               ? &known->type
               : learn_type(known, handle);
}

int cg_mpi_on_type_free(const struct cg_message_call *call) {
    types_freed++;
    return cg_message_call_real(call);
}

/* MPI keeps a type for as long as a request needs it. */
int cg_mpi_call_with_spill(const struct cg_message_call *call, const struct cg_message_part *part) {
    const struct cg_operand *operand = &call->entry->row->receives;
    struct cg_message_call led = *call;
    int fitting = (int)(part->side.extent.span / part->spill_unit);
    size_t excess = (size_t)((int)call->words[operand->count] - fitting);
    const int lengths[] = {fitting, (int)cg_min(excess, CG_LARGEST_SPILL / part->spill_unit)};
    const ptrdiff_t places[] = {0, (ptrdiff_t)(part->spill - part->side.extent.start)};
    uintptr_t type = 0;
    if (mpi.make_type(2, lengths, places, cg_mpi_handle(call->words[operand->type]), &type) ||
        mpi.commit_type(&type))
        return cg_message_call_real(call);
    led.words[operand->count] = 1;
    led.words[operand->type] = type;
    int error = cg_message_call_real(&led);
    mpi.free_type(&type);
    return error;
}

/* Between two groups, a collective's arguments have other meanings. */
static bool place_in(uintptr_t word, int *rank, int *ranks) {
    uintptr_t communicator = cg_mpi_handle(word);
    int is_between_groups = 1;
    return communicator && communicator != mpi.null_communicator &&
           !mpi.is_intercommunicator(communicator, &is_between_groups) && !is_between_groups &&
           !mpi.rank(communicator, rank) && !mpi.ranks(communicator, ranks);
}

static bool is_from_no_peer(uintptr_t matched) {
    return matched && cg_mpi_handle_at(matched, 0) == mpi.no_peers_message;
}

struct cg_dialect cg_mpi_dialect = {
    .datatype = datatype, .place_in = place_in, .is_from_no_peer = is_from_no_peer};

static bool is_wrapped(const struct link_map *module, const char *name) {
    return cg_definition_anywhere(name) != cg_definition_in(module, name);
}

/* MPICH's interface is also that of Intel MPI, MVAPICH and Cray's; its build of MPI 5's standard
 * interface is another. */
bool cg_mpi_learn(const struct link_map *module) {
    bool is_open_mpi = cg_definition_in(module, "ompi_mpi_comm_null");
    if ((!is_open_mpi && !cg_definition_in(module, "MPIR_Dup_fn")) ||
        strstr(cg_base_name(module->l_name), "_abi"))
        return false;
    cg_mpi_has_int_handles = !is_open_mpi;
    cg_mpi_has_profiler = is_wrapped(module, "MPI_Isend") || is_wrapped(module, "MPI_Irecv");
    cg_mpi_dialect.in_place = is_open_mpi ? 1 : UINTPTR_MAX;
    cg_mpi_dialect.no_peer = is_open_mpi ? -2 : -1;
    mpi.null_type =
        is_open_mpi ? (uintptr_t)cg_variable_of(module, "ompi_mpi_datatype_null") : MPICH_NULL_TYPE;
    mpi.null_communicator = is_open_mpi ? (uintptr_t)cg_variable_of(module, "ompi_mpi_comm_null")
                                        : MPICH_NULL_COMMUNICATOR;
    mpi.no_peers_message = is_open_mpi ? (uintptr_t)cg_variable_of(module, "ompi_message_no_proc")
                                       : MPICH_NO_PEERS_MESSAGE;
    types_freed++;
#define FIND(member, name) (mpi.member = (__typeof__(mpi.member))cg_definition_in(module, name))
    FIND(large_envelope, "PMPI_Type_get_envelope_c");
    return FIND(size, "PMPI_Type_size_x") && FIND(extent, "PMPI_Type_get_extent") &&
           FIND(true_extent, "PMPI_Type_get_true_extent") &&
           FIND(envelope, "PMPI_Type_get_envelope") && FIND(contents, "PMPI_Type_get_contents") &&
           FIND(free_type, "PMPI_Type_free") && FIND(rank, "PMPI_Comm_rank") &&
           FIND(ranks, "PMPI_Comm_size") && FIND(is_intercommunicator, "PMPI_Comm_test_inter") &&
           FIND(make_type, "PMPI_Type_create_hindexed") && FIND(commit_type, "PMPI_Type_commit");
#undef FIND
}
