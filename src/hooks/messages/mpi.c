/* MPI's messages, and the life of its requests. */
#include "base/map.h"
#include "base/options.h"
#include "events/events.h"
#include "hooks/messages/attach.h"
#include "hooks/messages/mpi_abi.h"
#include "model/owner.h"
#include "model/request.h"
#include <stdlib.h>

enum {
    LINE_BITS = 8,
    REQUESTS_ON_STACK = 64
};

/* What each start of a persistent request passes. */
struct persistent {
    struct cg_map_node node;
    struct cg_message message;
};

static struct cg_map persistent_requests;

/* Queued work has to be recorded before the first message, and a program asks for its rank early.
 */
int cg_mpi_on_rank(const struct cg_message_call *call) {
    cg_event_mpi_is_used();
    return cg_message_call_real(call);
}

int cg_mpi_on_finalize(const struct cg_message_call *call) {
    cg_event_messages_arrived();
    cg_requests_end_all();
    return cg_message_call_real(call);
}

/* False if there is nothing to check. */
CG_INLINE bool begin_message(const struct cg_message_call *call, struct cg_call *checked,
                             struct cg_message *message) {
    if (!cg_message_call_is_programs(call) || !cg_message_read(call, &cg_mpi_dialect, message) ||
        !message->part_count)
        return false;
    cg_message_call_begin(call, checked);
    return true;
}

/* A receive is a message's last part. */
CG_INLINE int pass(const struct cg_message_call *call, const struct cg_message *message) {
    const struct cg_message_part *last = &message->parts[message->part_count > 1];
    return CG_UNLIKELY(message->part_count && last->spill) ? cg_mpi_call_with_spill(call, last)
                                                           : cg_message_call_real(call);
}

CG_HOT int cg_mpi_on_blocking(const struct cg_message_call *call) {
    struct cg_message message;
    struct cg_call checked;
    if (!begin_message(call, &checked, &message))
        return cg_message_call_real(call);
    cg_event_will_pass(&checked, &message, true);
    int error = pass(call, &message);
    cg_event_messages_arrived();
    return error;
}

/* A request of such a line keeps one frame, which must be the user's: no binding's or profiler's.
 */
CG_INLINE bool is_busy_line(uintptr_t pc) {
    static struct {
        _Atomic uintptr_t busy_pc;
        _Atomic uint8_t calls;
    } lines[1 << LINE_BITS];
    __typeof__(&lines[0]) line = &lines[cg_hash_bits(pc, LINE_BITS)];
    if (CG_LIKELY(line->busy_pc == pc))
        return true;
    uint8_t calls = line->calls + 1;
    CG_STORE(line->calls, calls);
    if (!calls && !cg_options.exact && !cg_mpi_has_profiler && !cg_code_is_system(pc))
        CG_STORE(line->busy_pc, pc);
    return false;
}

CG_HOT int cg_mpi_on_request(const struct cg_message_call *call) {
    const struct cg_message_row *row = call->entry->row;
    struct cg_message message;
    struct cg_call checked;
    if (!begin_message(call, &checked, &message))
        return cg_message_call_real(call);
    if (!is_busy_line(call->caller.pc))
        cg_message_find_site(&checked);
    cg_event_will_pass(&checked, &message, true);
    int error = pass(call, &message);
    if (!error && !row->is_one_sided)
        cg_event_request_made(&checked, &message, cg_mpi_handle_at(call->words[row->last + 1], 0));
    return error;
}

static void keep_persistent(uintptr_t request, const struct cg_message *message) {
    struct persistent *kept =
        cg_map_obtain(&persistent_requests, request, sizeof *kept, NULL, NULL);
    if (kept)
        kept->message = *message;
}

/* A collective takes an MPI_Info before its request. */
int cg_mpi_on_persistent(const struct cg_message_call *call) {
    const struct cg_message_row *row = call->entry->row;
    struct cg_message message;
    struct cg_call checked;
    if (!begin_message(call, &checked, &message))
        return cg_message_call_real(call);
    cg_event_will_pass(&checked, &message, false);
    int error = pass(call, &message);
    uintptr_t request =
        error ? 0 : cg_mpi_handle_at(call->words[row->last + (row->communicator ? 2 : 1)], 0);
    if (request)
        keep_persistent(request, &message);
    return error;
}

CG_INLINE size_t request_count(const struct cg_message_call *call) {
    const struct cg_message_row *row = call->entry->row;
    int count = row->request_count ? (int)call->words[row->request_count] : 1;
    return count > 0 && call->words[row->requests] ? (size_t)count : 0;
}

CG_INLINE uintptr_t request_at(const struct cg_message_call *call, size_t index) {
    return cg_mpi_handle_at(call->words[call->entry->row->requests], index);
}

static void end_requests(const struct cg_message_call *call) {
    for (size_t i = 0, count = request_count(call); i < count && cg_requests_any(); i++)
        cg_request_end(request_at(call, i));
}

/* Open MPI may give a request a new handle as it starts it. */
int cg_mpi_on_start(const struct cg_message_call *call) {
    if (!cg_message_call_is_programs(call) || !request_count(call))
        return cg_message_call_real(call);
    struct cg_call checked;
    cg_message_call_begin(call, &checked);
    cg_message_find_site(&checked);
    size_t count = request_count(call);
    uintptr_t on_stack[REQUESTS_ON_STACK];
    uintptr_t *before = count <= CG_COUNT(on_stack) ? on_stack : calloc(count, sizeof *before);
    for (size_t i = 0; before && i < count; i++) {
        before[i] = request_at(call, i);
        struct persistent *kept = before[i] ? cg_map_find(&persistent_requests, before[i]) : NULL;
        if (kept)
            cg_event_will_pass(&checked, &kept->message, true);
    }
    int error = cg_message_call_real(call);
    for (size_t i = 0; before && i < count; i++) {
        uintptr_t request = request_at(call, i);
        struct persistent *kept = before[i] ? cg_map_find(&persistent_requests, before[i]) : NULL;
        if (kept && !error)
            cg_event_request_made(&checked, &kept->message, request);
        if (!kept || request == before[i])
            continue;
        keep_persistent(request, &kept->message);
        cg_map_remove(&persistent_requests, before[i]);
    }
    if (before != on_stack)
        free(before);
    return error;
}

/* Before the call, which overwrites the handles. */
CG_HOT int cg_mpi_on_end(const struct cg_message_call *call) {
    end_requests(call);
    int error = cg_message_call_real(call);
    cg_event_messages_arrived();
    return error;
}

int cg_mpi_on_free(const struct cg_message_call *call) {
    if (request_count(call) && request_at(call, 0))
        cg_map_remove(&persistent_requests, request_at(call, 0));
    return cg_mpi_on_end(call);
}

int cg_mpi_on_status(const struct cg_message_call *call) {
    const struct cg_message_row *row = call->entry->row;
    int error = cg_message_call_real(call);
    if (error || *(const int *)call->words[row->flag])
        cg_request_end(cg_mpi_handle(call->words[row->requests]));
    cg_event_messages_arrived();
    return error;
}

/* After an error, any of them may be complete. */
static void end_reported(const struct cg_message_call *call, const uintptr_t *requests,
                         size_t count, int error) {
    const struct cg_message_row *row = call->entry->row;
    const int *flag = (const int *)call->words[row->flag];
    const int *indices = (const int *)call->words[row->indices];
    const int *index_count = (const int *)call->words[row->index_count];
    if (!error && flag && !*flag)
        return;
    for (size_t i = 0; (error || !indices) && i < count; i++)
        cg_request_end(requests[i]);
    for (int i = 0; !error && indices && i < (index_count ? *index_count : 1); i++)
        if ((size_t)indices[i] < count)
            cg_request_end(requests[indices[i]]);
}

int cg_mpi_on_test(const struct cg_message_call *call) {
    size_t count = cg_requests_any() ? request_count(call) : 0;
    uintptr_t on_stack[REQUESTS_ON_STACK];
    uintptr_t *before = count <= CG_COUNT(on_stack) ? on_stack : calloc(count, sizeof *before);
    if (!count || !before)
        return cg_mpi_on_end(call);
    for (size_t i = 0; i < count; i++)
        before[i] = request_at(call, i);
    int error = cg_message_call_real(call);
    end_reported(call, before, count, error);
    cg_event_messages_arrived();
    if (before != on_stack)
        free(before);
    return error;
}
