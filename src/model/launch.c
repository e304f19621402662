#include "model/launch.h"

#include "heap/heap.h"
#include "model/reach.h"
#include "model/resolve.h"
#include "model/work.h"

static void give_host_memory(struct cg_launch *launch, struct cg_cuda_block *record) {
    launch->reaches_host = true;
    CG_STORE(record->kernels_may_reach, true);
}

/* In place of a lambda that captures nothing, nvcc passes the address of the host's copy of it. */
static bool is_empty_object(uintptr_t address) {
    struct cg_block block;
    return cg_heap_find(address, &block) && block.start == address && block.size == 1;
}

CG_NOINLINE static void resolve_stray(struct cg_launch *launch, size_t index) {
    uintptr_t address = launch->arguments.pointers[index];
    bool is_whole = launch->arguments.whole_arguments >> index & 1;
    struct cg_cuda_block *registered = cg_registered_block_in(address, 1);
    struct cg_strays *strays = &launch->strays;
    if (registered && registered->state == CG_CUDA_LIVE) {
        give_host_memory(launch, registered);
        return;
    }
    if (is_whole && !(launch->arguments.has_direction >> index & 1) && is_empty_object(address))
        return;
    cg_reach_note_pageable(address);
    launch->reaches_host |= is_whole && cg_heap_owns(address); /* some GPUs can read the heap */
    if (is_whole && !strays->freed && (!strays->argument || cg_heap_owns(address)))
        strays->argument = address;
    else if (!is_whole && !strays->member)
        strays->member = address;
}

CG_COLD static void resolve_freed(struct cg_launch *launch, const struct cg_cuda_block *record,
                                  uintptr_t address) {
    if (record->state == CG_CUDA_GONE && !cg_is_still_gone(record, address))
        cg_cuda_blocks_forget_gone(address, 1);
    else
        launch->strays = (struct cg_strays){.freed = address};
}

CG_HOT void cg_launch_resolve(struct cg_launch *launch) {
    const struct cg_arguments *arguments = &launch->arguments;
    launch->record_count = launch->freed_member = 0;
    launch->strays = (struct cg_strays){.has_null = arguments->has_null};
    launch->reaches_host = arguments->reaches_host || arguments->is_unread;
    if (arguments->is_unread)
        cg_reach_note_unread_kernel();
    for (size_t i = 0; i < arguments->pointer_count; i++) {
        uintptr_t address = arguments->pointers[i];
        bool is_whole = arguments->whole_arguments >> i & 1;
        /* Neighbouring arguments often lie in one slab. */
        if (launch->record_count &&
            cg_block_holds(&launch->records[launch->record_count - 1]->block, address))
            continue;
        struct cg_cuda_block *record = cg_cuda_block_at(address);
        if (!record) {
            resolve_stray(launch, i);
        } else if (record->state == CG_CUDA_LIVE) {
            launch->records[launch->record_count++] = record;
            if (record->block.space != CG_SPACE_DEVICE)
                give_host_memory(launch, record);
        } else if (record->block.is_freed && is_whole) {
            resolve_freed(launch, record, address);
        } else if (record->block.is_freed && address == record->block.start &&
                   !(arguments->in_large_struct >> i & 1)) {
            launch->freed_member = address;
        }
    }
}

static void note_given(struct cg_cuda_block *record, const struct cg_launch_site *launch) {
    if (record->given_moment == launch->last)
        return; /* twice among one launch's arguments */
    if (record->given_stream != launch->stream)
        CG_STORE(record->is_given_in_many_streams,
                 !cg_order_is_complete(record->given_stream, record->given_moment));
    CG_STORE(record->given_moment, launch->last);
    CG_STORE(record->given_stream, launch->stream);
    unsigned count = record->given_count;
    for (unsigned i = 0; i < cg_min(count, CG_GIVEN_LAUNCHES); i++) {
        if (record->given[i].site == launch->site && record->given[i].kernel == launch->kernel) {
            CG_STORE(record->given[i].count, record->given[i].count + 1);
            return;
        }
    }
    if (count < CG_GIVEN_LAUNCHES) {
        CG_STORE(record->given[count].entry, launch->entry);
        CG_STORE(record->given[count].kernel, launch->kernel);
        CG_STORE(record->given[count].site, launch->site);
        CG_STORE(record->given[count].count, 1);
    }
    CG_STORE(record->given_count, (unsigned)cg_min(count + 1, CG_GIVEN_LAUNCHES + 1));
}

CG_HOT struct cg_launch_site cg_launch_queued(const struct cg_call *call,
                                              const struct cg_launch *launch) {
    uint64_t moment = cg_order_queued(call->stream);
    const struct cg_launch_site site = {.entry = call->entry,
                                        .kernel = launch->kernel,
                                        .stream = call->stream,
                                        .site = call->site,
                                        .has_pointers = launch->arguments.pointer_count > 0,
                                        .first = moment,
                                        .last = moment,
                                        .count = 1,
                                        .strays = launch->strays};
    cg_launch_log_add(&site);
    for (size_t i = 0; i < launch->record_count; i++)
        note_given(launch->records[i], &site);
    if (call->stream)
        CG_STORE(call->stream->work.kernel, launch->kernel);
    cg_work_queued(call, call->stream, CG_WORK_KERNEL, moment);
    if (launch->reaches_host)
        cg_work_queued(call, call->stream, CG_WORK_GATE, moment);
    return site;
}
