#include "check/access/unwritten.h"

#include "asan/asan.h"
#include "memory/guard.h"
#include "model/reach.h"
#include "model/resolve.h"
#include "model/sample.h"
#include "model/work.h"
#include "report/report.h"
#include "symbols/symbols.h"
#include <string.h>

enum {
    SHORTEST_RUN = 64, /* less may be padding, or data that looks like the fill */
    ASAN_FILLED_BYTES = 4096
};

static _Atomic uint64_t latest_excuse;

void cg_unwritten_excuse(uintptr_t address) {
    struct cg_cuda_block *record = cg_cuda_block_at(address);
    if (record)
        CG_STORE(record->may_be_written, true);
}

void cg_unwritten_excuse_all(void) {
    CG_STORE(latest_excuse, cg_moment_now());
}

static void suspect(const struct cg_call *call, enum cg_problem problem,
                    const struct cg_block *block, uintptr_t start, size_t bytes) {
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.strength = CG_SUSPECTED;
    finding.buffer = *block;
    finding.access = (struct cg_access){start, bytes, CG_ACCESS_READ};
    cg_report(&finding);
}

static bool is_fresh(uintptr_t start, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if (((const uint8_t *)start)[i] != CG_FRESH_BYTE)
            return false;
    return true;
}

/* What follows the elements of such a block is not the program's to read. */
static bool is_vector_with_room(const struct cg_block *block) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(block->allocated, &frames);
    for (size_t i = 0; i < cg_min(count, 6); i++) {
        const struct cg_frame *inlined = NULL;
        size_t depth = cg_symbols_frames(frames[i], &inlined);
        for (size_t j = 0; j < depth; j++) {
            const char *name = inlined[j].name;
            if (name && strstr(name, "std::vector") &&
                (strstr(name, "::reserve") || strstr(name, "::_M_realloc_")))
                return true;
        }
    }
    return false;
}

static void check_upload(const struct cg_call *call, const struct cg_transfer *transfer) {
    const struct cg_extent *extent = &transfer->from.extent;
    const struct cg_cuda_block *pinning = cg_side_pinning(&transfer->from);
    /* Queued work may yet fill a source that is read in stream order. */
    if (pinning && (!cg_transfer_blocks(transfer) || !cg_cuda_block_is_plain_memory(pinning) ||
                    pinning->trap.kind == CG_TRAP_LOADS_AND_STORES))
        return;
    struct cg_place place;
    size_t filled = CG_FRESH_FILLED_BYTES;
    if (!cg_resolve_quickly(extent->start, &place)) {
        if (!cg_asan_find(extent->start, &place.block) || place.block.space != CG_SPACE_HEAP)
            return;
        filled = ASAN_FILLED_BYTES;
    }
    const struct cg_block *block = &place.block;
    uintptr_t start = extent->start;
    uintptr_t end = cg_min(start + extent->span, block->start + cg_min(block->size, filled));
    if (block->is_freed || !cg_block_holds(block, start) || extent->width != extent->span ||
        end < start + SHORTEST_RUN || !is_fresh(end - SHORTEST_RUN, SHORTEST_RUN))
        return;
    uintptr_t first = start;
    while (!is_fresh(first, sizeof(uint64_t)))
        first++;
    if (!is_fresh(first, end - first))
        return; /* structs with holes */
    if (first == start && end == start + extent->span)
        suspect(call, CG_UPLOAD_OF_UNWRITTEN, block, start, extent->span);
    else if (is_vector_with_room(block))
        suspect(call, CG_UPLOAD_OF_CAPACITY, block, first, start + extent->span - first);
}

static void check_download(const struct cg_call *call, const struct cg_transfer *transfer) {
    struct cg_cuda_block *record = transfer->from.record;
    if (!record || (record->kind != CG_CUDA_DEVICE && record->kind != CG_CUDA_PITCHED) ||
        record->may_be_written || record->given_moment || record->is_in_table ||
        latest_excuse >= record->born)
        return;
    CG_STORE(record->may_be_written, true); /* one verdict a block */
    /* A table that holds its address can be found only once it has landed. */
    if (cg_kernel_marks.latest >= record->born &&
        (!cg_transfer_blocks(transfer) || cg_reach_of(call, &record->block, 0) != CG_OUT_OF_REACH ||
         record->is_in_table || cg_reach_has_hidden_host_block(call)))
        return;
    suspect(call, CG_DOWNLOAD_OF_UNWRITTEN, &record->block, transfer->from.extent.start,
            transfer->from.extent.span);
}

void cg_unwritten_check(const struct cg_call *call, const struct cg_transfer *transfer) {
    bool is_from_host = cg_side_is_on_host(&transfer->from);
    if (!transfer->from.claim || !transfer->from.extent.span ||
        is_from_host == cg_side_is_on_host(&transfer->to) ||
        !cg_sample(CG_SAMPLE_UNWRITTEN, call->site, 0))
        return;
    if (is_from_host)
        check_upload(call, transfer);
    else
        check_download(call, transfer);
}
