/* Which copies are watched. */
#include "base/options.h"
#include "check/race/checksum.h"
#include "check/race/flight_record.h"
#include "heap/heap.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/work.h"
#include "os/os.h"
#include "unwind/unwind.h"

enum {
    GLANCE_BYTES = 128,
    MOST_ARGUMENTS = 4
};

static const size_t LARGEST_FULL_SUM = 4 * CG_MIB;

/* A look at a source that costs no marker, and so proves nothing. */
struct cg_glance {
    struct cg_cuda_block *record;
    uintptr_t start;
    size_t bytes;
    uint64_t sum, moment;
    struct cg_stream *stream;
    cg_site site;
};

struct choices {
    struct cg_flight flights[MOST_ARGUMENTS];
    struct cg_glance glance;
};

CG_THREAD_LOCAL struct cg_flight *cg_chosen_flight;
CG_THREAD_LOCAL struct cg_glance *cg_glance;

void cg_glance_again(void) {
    const struct cg_glance *glance = cg_glance;
    struct cg_cuda_block *record = glance->record;
    if (cg_order_is_complete(glance->stream, glance->moment) || !cg_cuda_block_pin(record)) {
        cg_glance = NULL;
        return;
    }
    if (record->born > glance->moment) {
        cg_glance = NULL; /* the record has passed to another block */
    } else if (cg_checksum(glance->start, glance->bytes) != glance->sum) {
        cg_sample_anew(CG_SAMPLE_WATCH, glance->site);
        cg_glance = NULL;
    }
    cg_cuda_block_unpin(record);
}

CG_NOINLINE static void glance_at(const struct cg_call *call, const struct cg_side *source) {
    struct choices *choices = cg_thread_storage(CG_SLOT_FLIGHT, sizeof *choices);
    if (cg_glance)
        cg_glance_again();
    if (!choices || cg_work_is_gated(call->stream) || source->record->kernels_may_reach)
        return;
    size_t bytes = cg_min(source->extent.width, GLANCE_BYTES);
    cg_glance = &choices->glance;
    *cg_glance = (struct cg_glance){
        source->record,  source->extent.start, bytes,     cg_checksum(source->extent.start, bytes),
        cg_moment_now(), call->stream,         call->site};
}

static bool may_change_legally(const struct cg_stream *stream, const struct cg_side *side,
                               const struct cg_cuda_block *pinning, bool is_source) {
    return cg_work_is_gated(stream) ||
           (pinning && pinning->kernels_may_reach && !cg_kernels_are_idle()) ||
           (is_source && cg_work_may_write(side->extent.start, side->extent.span));
}

static void find_frame(struct cg_flight *flight, const struct cg_call *call) {
    struct cg_cursor frame;
    if (cg_thread_owning(flight->start) != cg_this_thread)
        return;
    cg_unwind_from_caller(&frame, &call->caller);
    while (frame.cfa && flight->start >= frame.cfa && cg_unwind_step(&frame)) {
    }
    if (!cg_frame_holds(&frame, flight->start))
        return;
    flight->frame = frame.cfa;

    flight->thread = cg_this_thread->number;
}

static void open_pages(const struct cg_flight *flight) {
    if (flight->pinning)
        cg_page_trap_pause(&flight->pinning->trap);
}

static void close_pages(const struct cg_flight *flight) {
    if (flight->pinning)
        cg_page_trap_resume(&flight->pinning->trap);
}

uint64_t cg_flight_sum(const struct cg_flight *flight, uintptr_t start, size_t bytes) {
    open_pages(flight);
    uint64_t sum =
        cg_is_readable(start) && cg_is_readable(start + bytes - 1) ? cg_checksum(start, bytes) : 0;
    close_pages(flight);
    return sum;
}

static void sum_source(struct cg_flight *flight) {
    flight->has_full_sum = flight->bytes > CG_QUICK_SUM_BYTES &&
                           (cg_options.exact || flight->bytes <= LARGEST_FULL_SUM) &&
                           cg_sample(CG_SAMPLE_WHOLE_SUM, flight->site, 0);
    open_pages(flight);
    flight->quick_sum = cg_checksum_quick(flight->start, flight->bytes);
    if (flight->has_full_sum)
        flight->full_sum = cg_checksum(flight->start, flight->bytes);
    close_pages(flight);
}

bool cg_flight_source_has_changed(const struct cg_flight *flight) {
    if (!flight->is_source || flight->kernel)
        return false;
    open_pages(flight);
    bool is_readable = flight->record || (cg_is_readable(flight->start) &&
                                          cg_is_readable(flight->start + flight->bytes - 1));
    bool has_changed =
        is_readable &&
        (cg_checksum_quick(flight->start, flight->bytes) != flight->quick_sum ||
         (flight->has_full_sum && cg_checksum(flight->start, flight->bytes) != flight->full_sum));
    close_pages(flight);
    return has_changed;
}

struct cg_watchpoint cg_flight_edge(const struct cg_flight *flight, bool is_last) {
    uintptr_t edge = is_last ? flight->start + flight->bytes : flight->start;
    unsigned bytes = sizeof(uint64_t);
    while (edge % bytes || bytes > flight->bytes)
        bytes /= 2;
    return (struct cg_watchpoint){cg_flight_owner(flight), is_last ? edge - bytes : edge, bytes,
                                  is_last ? CG_WATCH_PENDING_END : CG_WATCH_PENDING_START,
                                  flight->is_source};
}

/* Reading managed memory would move its pages. */
static void sum_edges(struct cg_flight *flight) {
    flight->has_edges = flight->pinning && cg_cuda_block_is_plain_memory(flight->pinning) &&
                        (flight->record || cg_heap_owns(flight->start));
    for (size_t is_last = 0; flight->has_edges && is_last < 2; is_last++) {
        const struct cg_watchpoint edge = cg_flight_edge(flight, is_last);
        flight->edges[is_last] = cg_flight_sum(flight, edge.address, edge.bytes);
    }
}

CG_NOINLINE static void choose(const struct cg_call *call, const struct cg_transfer *transfer,
                               const struct cg_side *side, struct cg_cuda_block *pinning) {
    bool is_source = side == &transfer->from;
    struct choices *choices = cg_thread_storage(CG_SLOT_FLIGHT, sizeof *choices);
    cg_count(CG_COUNT_WATCHES_TRIED);
    if (!choices || may_change_legally(call->stream, side, pinning, is_source)) {
        cg_count(choices ? CG_COUNT_GATED_COPIES : CG_COUNT_UNWATCHED_COPIES);
        return;
    }
    struct cg_flight *flight = cg_chosen_flight = choices->flights;
    *flight = (struct cg_flight){
        .buffer = cg_block_at(side->extent.start),
        .record = side->record,
        .pinning = pinning,
        .start = side->extent.start,
        .bytes =
            side->extent.width, /* the gaps between rows are the program's, so one stands for all */
        .is_source = is_source,
        .is_contiguous = side->extent.width == side->extent.span,
        .is_pageable = !pinning,
        .is_beside_kernel = !cg_kernels_are_idle(),
        .is_behind_kernel = cg_work_is_behind_kernel(call->stream),
        /* The signal may be queued already, behind another stream's gate. */
        .may_be_signalled = cg_work_next_unfinished(CG_WORK_GATE, NULL),
        .kernel_ahead = call->stream->work.kernel,
        .kernels_done = cg_kernels_done_through(),
        .site = call->site,
        .entry = call->entry,
        .stream = call->stream};
    if (side->space == CG_SPACE_STACK)
        find_frame(flight, call);
    if (is_source)
        sum_source(flight);
    else
        sum_edges(flight);
    /* A graph's copy may finish long before the graph does, so its marker goes ahead of the launch.
     */
    if (transfer->form == CG_GRAPH_COPY && !(flight->marker = cg_services->mark(call)).slot) {
        cg_count(CG_COUNT_UNWATCHED_COPIES);
        cg_flight_cancel();
    }
}

CG_HOT void cg_flight_choose(const struct cg_call *call, const struct cg_transfer *transfer) {
    bool is_source = cg_side_is_on_host(&transfer->from);
    const struct cg_side *side = is_source ? &transfer->from : &transfer->to;
    /* A copy between two host buffers is done on return. */
    if (cg_side_is_on_host(&transfer->to) == is_source || !call->stream || !side->extent.span)
        return;
    if (is_source ? transfer->has_read_source : transfer->form == CG_GRAPH_COPY)
        return;
    struct cg_cuda_block *pinning = cg_side_pinning(side);
    bool is_late = is_source ? transfer->reads_late : transfer->form == CG_BATCHED_COPY;
    if (pinning ? !cg_cuda_block_is_plain_memory(pinning) : !is_late)
        return;
    cg_count(CG_COUNT_WATCHABLE_COPIES);
    if (cg_sample(CG_SAMPLE_WATCH, call->site, side->extent.span))
        choose(call, transfer, side, pinning);
    else if (is_source && side->record && cg_sample(CG_SAMPLE_GLANCE, call->site, 0))
        glance_at(call, side);
}

/* Without a front guard, a managed block is one that the host cannot touch while kernels run. */
static struct cg_cuda_block *host_block_at(uintptr_t address) {
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    record = record ? record : cg_registered_block_in(address, 1);
    bool is_open = record && record->state == CG_CUDA_LIVE &&
                   cg_block_holds(&record->block, address) &&
                   (cg_cuda_block_is_plain_memory(record) || record->block.front_guard_bytes);
    return is_open ? record : NULL;
}

/* A kernel is taken to reach one element for each thread. One that is given volatile memory
 * may tell the host of its progress.
 */
void cg_flights_choose_arguments(const struct cg_call *call, const struct cg_launch *launch) {
    const struct cg_arguments *arguments = &launch->arguments;
    if (!launch->kernel || !call->stream || !launch->threads || arguments->is_volatile)
        return;
    cg_count(CG_COUNT_WATCHABLE_LAUNCHES);
    struct choices *choices = cg_sample(CG_SAMPLE_WATCH, call->site, 0)
                                  ? cg_thread_storage(CG_SLOT_FLIGHT, sizeof *choices)
                                  : NULL;
    if (!choices)
        return;
    cg_count(CG_COUNT_LAUNCH_WATCHES_TRIED);
    for (size_t i = 0, count = 0; i < arguments->pointer_count && count < MOST_ARGUMENTS; i++) {
        uintptr_t start = arguments->pointers[i];
        struct cg_cuda_block *pinning =
            arguments->whole_arguments >> i & 1 ? host_block_at(start) : NULL;
        if (!pinning)
            continue;
        struct cg_flight *flight = &choices->flights[count++];
        *flight = (struct cg_flight){
            .next_chosen = cg_chosen_flight,
            .buffer = cg_block_at(start),
            .record = pinning->kind == CG_CUDA_REGISTERED ? NULL : pinning,
            .pinning = pinning,
            .kernel = launch->kernel,
            .start = start,
            .bytes =
                cg_min(cg_block_end(&pinning->block) - start,
                       cg_size_multiply(launch->threads, cg_max(arguments->element_bytes[i], 1))),
            .is_source = arguments->reads_only >> i & 1,
            .is_contiguous = true,
            .site = call->site,
            .entry = call->entry,
            .stream = call->stream};
        if (!flight->is_source)
            sum_edges(flight);
        cg_chosen_flight = flight;
    }
}
