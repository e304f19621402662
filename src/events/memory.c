#include "check/access/trap.h"
#include "check/access/unwritten.h"
#include "check/fault/failure.h"
#include "check/guards/cuda_guards.h"
#include "check/guards/pool_guards.h"
#include "check/guards/tensor_slack.h"
#include "check/guards/watch.h"
#include "check/leak/leak.h"
#include "check/lifetime/lifetime.h"
#include "check/lifetime/release.h"
#include "check/race/flight.h"
#include "check/race/messages.h"
#include "check/race/streams.h"
#include "events/events.h"
#include "events/fault.h"
#include "heap/heap.h"
#include "model/failed_allocation.h"
#include "model/padding.h"
#include "model/reach.h"
#include "model/resolve.h"
#include "model/services.h"
#include "model/tools.h"
#include "model/trail.h"
#include "model/work.h"

enum cg_page_room cg_event_will_allocate_for_host(const struct cg_call *call) {
    return cg_traps_choose_room(call);
}

bool cg_event_will_allocate_pooled(const struct cg_call *call) {
    return cg_pool_guards_choose(call);
}

uintptr_t cg_event_allocated(const struct cg_call *call, struct cg_cuda_block *model) {
    struct cg_block *block = &model->block;
    block->allocated = cg_call_stack(call);
    model->born = cg_moment_now();
    cg_tools_notice_pool(block->allocated);
    cg_padding_place(model);
    if (model->kind != CG_CUDA_REGISTERED)
        cg_event_pool_lent(model->base, model->reserved_bytes);
    bool is_padded = block->back_guard_bytes;
    if (is_padded && !cg_cuda_guards_write(call, model))
        block->back_guard_bytes = 0;
    struct cg_place home;
    if (model->kind == CG_CUDA_REGISTERED && cg_resolve_quickly(model->base, &home) &&
        !home.record && !home.block.is_freed)
        cg_heap_mark(home.block.start);
    struct cg_cuda_block *record = cg_cuda_block_add(model);
    if (!record)
        return is_padded ? 0 : block->start;
    cg_traps_note_allocation(call, record);
    cg_streams_note_allocation(call, record);
    cg_cuda_guards_poison(model);
    cg_count(CG_COUNT_CUDA_BLOCKS);
    if (model->kind != CG_CUDA_REGISTERED && model->kind != CG_CUDA_SYMBOL)
        cg_leaks_allocated(call, block->allocated);
    return block->start;
}

void cg_event_allocation_returned(const struct cg_call *call, int error, enum cg_space space,
                                  size_t bytes, const void *result) {
    if (error && (!bytes || !cg_error_is_about_the_call(error)))
        return;
    if (error)
        cg_failure_note(call, error, bytes, space);
    cg_allocation_returned(call, error, space, bytes, result);
}

static bool shrink_quarantine(const struct cg_call *call, void *context, bool empties) {
    bool has_released = false;
    for (struct cg_cuda_block *record; (record = cg_quarantine_claim_excess(context, empties));) {
        cg_traps_lift(record);
        cg_cuda_guards_check(call, record);
        cg_cuda_guards_unpoison(record);
        const struct cg_cuda_block oldest = cg_cuda_block_copy(record);
        cg_lifetime_end(record, record->block.freed);
        cg_services->release(&oldest);
        has_released = true;
    }
    return has_released;
}

bool cg_event_out_of_memory(const struct cg_call *call) {
    return shrink_quarantine(call, NULL, true);
}

/* Kernels must have finished before the guards say anything final. True if they have. */
static bool wait_as_free_does(const struct cg_call *call, void *context) {
    uint64_t began = cg_moment_now();
    int error = cg_services->wait_for_context(context);
    cg_events_judge_fault(call, false);
    if (error)
        return false;
    cg_order_context_done(cg_context_of(context), began);
    cg_work_after_wait();
    cg_flights_retire(&(struct cg_call){0});
    return true;
}

/* A free waits for the block's own context alone, so another's work may still use its bytes. */
static void hold(const struct cg_call *call, struct cg_cuda_block *record) {
    void *owner = record->owner;
    const struct cg_context *context = cg_context_of(owner);
    bool may_be_in_use =
        (record->is_copied_by_other_context &&
         cg_work_is_unfinished_beside(context, CG_WORK_COPY)) ||
        (record->kernels_may_reach && cg_work_is_unfinished_beside(context, CG_WORK_KERNEL));
    if (may_be_in_use)
        cg_count(CG_COUNT_UNHELD_BLOCKS);
    record->block.freed = cg_call_stack(call);
    cg_cuda_guards_close(record, !may_be_in_use);
    if (!may_be_in_use)
        cg_traps_close(record);
    cg_cuda_block_settle(record, CG_CUDA_QUARANTINED);
    shrink_quarantine(call, owner, false);
}

enum cg_release_answer cg_event_will_release(const struct cg_call *call,
                                             struct cg_release *release) {
    struct cg_cuda_block *record = cg_release_claim(release);
    release->was_live = record;
    if (!record)
        return cg_release_refuse(call, release) ? CG_RELEASE_REFUSED : CG_RELEASE_GO;
    const struct cg_block *block = &record->block;
    bool is_blocking = release->releaser != CG_RELEASER_ASYNC;
    bool should_hold = is_blocking && cg_quarantine_accepts(call, record);
    cg_cuda_guards_note_release(record);
    cg_traps_lift(record);
    cg_streams_check_release(call, record);
    cg_leaks_released(block);
    cg_reach_note_release(record);
    if (record->kind != CG_CUDA_REGISTERED) {
        /* A host function ahead of it may complete the request. */
        if (cg_requests_any() && !(call->stream && cg_work_is_gated(call->stream)))
            cg_busy_check_release(call, block);
        cg_watch_drop_within(call, block->start, block->size);
        cg_tensors_forget(block->start, block->size);
    }
    cg_flights_release(call, block->start, block->size, true);
    if (is_blocking)
        cg_event_will_wait(call, false);
    /* The driver does not wait for a pool's block, but the guard must not be written after it. */
    bool is_pooled = record->kind == CG_CUDA_POOLED;
    bool has_waited = is_blocking && block->back_guard_bytes &&
                      (is_pooled ? !cg_pool_guards_await_write(record)
                                 : should_hold || cg_cuda_guards_are_stale(record)) &&
                      wait_as_free_does(call, record->owner);
    if (is_blocking || block->front_guard_bytes)
        cg_cuda_guards_check(call, record);
    else if (is_pooled && block->back_guard_bytes)
        cg_pool_guards_read(call, record);
    if (should_hold && has_waited) {
        hold(call, record);
        return CG_RELEASE_HELD;
    }
    if (should_hold)
        cg_count(CG_COUNT_UNHELD_BLOCKS);
    /* Gone before the driver is told, which may hand the address to another thread at once. */
    release->address = record->base;
    release->block = cg_cuda_block_copy(record);
    cg_cuda_guards_unpoison(record);
    cg_lifetime_end(record, cg_call_stack(call));
    return CG_RELEASE_GO;
}

void cg_event_release_returned(const struct cg_call *call, const struct cg_release *release,
                               int error) {
    if (release->releaser != CG_RELEASER_ASYNC)
        cg_order_host_may_know(call->began); /* most such calls wait */
    if (error && release->was_live)
        cg_cuda_block_add(&release->block);
    if (error && (release->was_live || !cg_release_explain_refusal(call, release, error)))
        cg_event_call_refused(call, error, 0);
    cg_flights_drop_landed();
}

void cg_event_will_unmap(const struct cg_call *call, uintptr_t start, size_t bytes) {
    cg_watch_drop_within(call, start, bytes);
    for (struct cg_cuda_block *record; bytes && (record = cg_lifetime_claim_mapping(start));) {
        size_t size = cg_min(record->block.size, bytes);
        cg_leaks_released(&record->block);
        cg_reach_note_release(record);
        cg_lifetime_end(record, call->site);
        start += size;
        bytes -= size;
    }
}

void cg_event_may_be_shared(uintptr_t address) {
    cg_unwritten_excuse(address);
}

void cg_event_texture_made(uintptr_t address) {
    cg_unwritten_excuse(address);
    cg_leaks_kept_by_driver(address);
}

void cg_event_will_unload(void *module) {
    cg_lifetime_module_unloaded(module);
}

struct cg_cuda_block *cg_event_context_may_end(const struct cg_call *call, void *context) {
    cg_flights_drop_all();
    cg_trail_clear();
    cg_pool_guards_end(call);
    cg_tensor_slack_end();
    shrink_quarantine(call, context, true);
    struct cg_cuda_block *claimed = cg_lifetime_claim_context(context);
    for (struct cg_cuda_block *record = claimed; record; record = record->next_claimed)
        cg_reach_note_release(record);
    for (struct cg_cuda_block *record = claimed; record; record = record->next_claimed) {
        cg_traps_lift(record);
        cg_cuda_guards_check(call, record);
        if (record->kind != CG_CUDA_REGISTERED)
            cg_watch_drop_within(call, record->block.start, record->block.size);
        cg_cuda_guards_unpoison(record);
    }
    cg_events_judge_fault(call, false);
    return claimed;
}

void cg_event_context_settled(const struct cg_call *call, struct cg_cuda_block *claimed,
                              bool has_ended) {
    for (struct cg_cuda_block *record; (record = claimed);) {
        claimed = record->next_claimed;
        record->ended_with_context = has_ended;
        if (has_ended) {
            cg_lifetime_end(record, call->site);
        } else {
            cg_cuda_guards_poison(record);
            cg_cuda_block_settle(record, CG_CUDA_LIVE);
        }
    }
}
