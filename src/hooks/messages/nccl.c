/* NCCL's collectives, as work in their streams. */
#include "events/events.h"
#include "hooks/cuda/capture.h"
#include "hooks/cuda/stream.h"
#include "hooks/messages/attach.h"
#include "hooks/messages/operands.h"
#include "os/exports.h"
#include "report/summary.h"

enum {
    GROUP_CALLS = 64
};

struct collective {
    struct cg_call call;
    struct cg_message message;
};

/* A group's work is queued at its end, and so is ordered by what precedes that. */
struct group {
    size_t count;
    struct collective members[GROUP_CALLS];
};

static CG_THREAD_LOCAL unsigned open_groups;
static int (*rank_in)(uintptr_t communicator, int *rank);
static int (*ranks_in)(uintptr_t communicator, int *ranks);

static const struct cg_datatype *datatype(uintptr_t word) {
#define OF(bytes)                                                                                  \
    { bytes, bytes, 0, bytes, false, false }
    static const struct cg_datatype types[] = {OF(1), OF(1), OF(4), OF(4), OF(8), OF(8),
                                               OF(2), OF(4), OF(8), OF(2), OF(1), OF(1)};
#undef OF
    return (unsigned)word < CG_COUNT(types) ? &types[(unsigned)word] : NULL;
}

static bool place_in(uintptr_t communicator, int *rank, int *ranks) {
    return communicator && !rank_in(communicator, rank) && !ranks_in(communicator, ranks);
}

bool cg_nccl_learn(const struct link_map *module) {
    rank_in = (__typeof__(rank_in))cg_definition_in(module, "pncclCommUserRank");
    ranks_in = (__typeof__(ranks_in))cg_definition_in(module, "pncclCommCount");
    return rank_in && ranks_in;
}

/* A default stream is that of the communicator's device, which need not be the current one. */
static struct cg_stream *stream_of(CUstream handle, const struct cg_cuda_block *buffer) {
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
        return cg_stream_of(handle);
    struct cg_context *context =
        buffer && buffer->block.space == CG_SPACE_DEVICE && buffer->owner == cg_current_context()
            ? cg_context_of(buffer->owner)
            : NULL;
    return !context                         ? NULL
           : handle == CU_STREAM_PER_THREAD ? cg_stream_per_thread(context)
                                            : &context->legacy;
}

/* NCCL makes a group's streams wait for one another. Its kernel, if it has launched one, gives the
 * moment; with one rank it copies, which the driver's hooks see. */
static int queue(const struct cg_message_call *call, struct collective *members, size_t count) {
    bool has_one_stream = true;
    for (size_t i = 0; i < count; i++)
        has_one_stream &= members[i].call.stream == members[0].call.stream;
    count = cg_capture_is_under_way() ? 0 : count;
    for (size_t i = 0; has_one_stream && i < count; i++)
        cg_event_will_queue_collective(&members[i].call, &members[i].message);
    uint64_t began = cg_moment_now();
    int error = cg_message_call_real(call);
    for (size_t i = 0; !error && i < count; i++) {
        uint64_t moment = members[i].call.stream->work.latest[CG_WORK_KERNEL].call.moment;
        if (moment >= began)
            cg_event_collective_queued(&members[i].call, &members[i].message, moment);
    }
    return error;
}

int cg_nccl_on_collective(const struct cg_message_call *call) {
    static const struct cg_dialect dialect = {datatype, place_in, .in_place = UINTPTR_MAX};
    struct collective own;
    if (!cg_message_call_is_programs(call) || !cg_run.uses_cuda ||
        !cg_message_read(call, &dialect, &own.message))
        return cg_message_call_real(call);
    cg_message_call_begin(call, &own.call);
    own.call.site = cg_call_stack(&own.call);
    cg_event_will_pass(&own.call, &own.message, false);
    if (own.message.part_count)
        own.call.stream = stream_of((CUstream)call->words[call->entry->row->last],
                                    own.message.parts[0].side.record);
    if (!open_groups || !own.call.stream)
        return queue(call, &own, own.call.stream ? 1 : 0);
    struct group *group = cg_thread_storage(CG_SLOT_COLLECTIVES, sizeof *group);
    own.call.caller = (struct cg_caller){0}; /* its frame may be gone by then */
    if (group && group->count < GROUP_CALLS)
        group->members[group->count] = own;
    if (group)
        group->count++;
    return cg_message_call_real(call);
}

int cg_nccl_on_group_start(const struct cg_message_call *call) {
    open_groups += cg_message_call_is_programs(call);
    return cg_message_call_real(call);
}

int cg_nccl_on_group_end(const struct cg_message_call *call) {
    struct group *group = cg_thread_storage_if_made(CG_SLOT_COLLECTIVES);
    if (!cg_message_call_is_programs(call) || !open_groups || --open_groups || !group)
        return cg_message_call_real(call);
    size_t count = group->count;
    group->count = 0;
    if (count > GROUP_CALLS)
        cg_count(CG_COUNT_UNKNOWN_ORDER);
    return queue(call, group->members, count > GROUP_CALLS ? 0 : count);
}
