#include "model/reach.h"

#include "model/resolve.h"
#include "model/sample.h"
#include "model/services.h"
#include "model/work.h"
#include "os/mapping.h"
#include "os/os.h"

enum {
    WORD = sizeof(uintptr_t),
    SMALL_UPLOAD_BYTES = 256,
    GLIMPSED_BYTES = 64, /* of a larger one */
    SAMPLED_UPLOAD_BYTES = 16 * 1024,
    PIECE_BYTES = 1 << 20,
    PAGEABLE_BITS = 12
};

static const size_t LARGEST_SEARCH = (size_t)8 << 30; /* some seconds */

static _Atomic uint64_t latest_unread_kernel;
static _Atomic uint64_t latest_kernel_before_loss; /* of a block that may have held addresses */
static atomic_bool has_unrecorded_upload;
static _Atomic uintptr_t pageable_arguments[1 << PAGEABLE_BITS];

struct sighted {
    bool any, host_memory, news;
};

static void mark(atomic_bool *flag, struct sighted *sighted) {
    if (!*flag)
        *flag = sighted->news = true;
}

CG_INLINE struct sighted search(const char *bytes, size_t count, size_t listed, size_t step) {
    struct sighted sighted = {0};
    const uintptr_t low = cg_cuda_span.low;
    const uintptr_t high = cg_cuda_span.high;
    for (size_t at = 0; at + WORD <= count; at += step) {
        uintptr_t word = 0;
        __builtin_memcpy(&word, bytes + at, WORD);
        if (CG_LIKELY(word - low > high - low))
            continue;
        struct cg_cuda_block *record = cg_cuda_block_at(word);
        if (!record && !(record = cg_registered_block_in(word, 1)))
            continue;
        sighted.any = true;
        if (at >= listed || at % WORD)
            mark(&record->is_in_table, &sighted);
        if (record->block.space == CG_SPACE_DEVICE)
            continue;
        mark(&record->kernels_may_reach, &sighted);
        sighted.host_memory |= record->state == CG_CUDA_LIVE;
    }
    return sighted;
}

bool cg_reach_note_arguments(const struct cg_call *call, const char *bytes, size_t count,
                             size_t listed, size_t step) {
    struct sighted sighted = search(bytes, count, listed, step);
    if (sighted.news)
        cg_sample_anew(CG_SAMPLE_ADDRESSES, call->site);
    return sighted.host_memory;
}

void cg_reach_note_pageable(uintptr_t address) {
    enum {
        NOT_ASKED,
        UNUSABLE,
        USABLE
    };
    static _Atomic int pageable_memory;
    if (pageable_memory == NOT_ASKED)
        pageable_memory = cg_services->can_use_pageable_memory() ? USABLE : UNUSABLE;
    if (pageable_memory == USABLE)
        CG_STORE(pageable_arguments[cg_hash_bits(address, PAGEABLE_BITS)], address);
}

void cg_reach_note_unread_kernel(void) {
    CG_STORE(latest_unread_kernel, cg_moment_now());
}

/* Returns how much it searched. What begins with an address is taken for a table. */
CG_INLINE size_t search_upload(const struct cg_call *call, const struct cg_extent *extent,
                               struct cg_cuda_block *target) {
    const char *bytes = (const char *)extent->start;
    size_t count = extent->width <= SMALL_UPLOAD_BYTES ? extent->width : GLIMPSED_BYTES;
    bool is_sampled = cg_sample(CG_SAMPLE_ADDRESSES, call->site, 0);
    struct sighted sighted = is_sampled ? (struct sighted){0} : search(bytes, count, 0, WORD);
    if (is_sampled || (sighted.any && count < extent->width)) {
        count = cg_min(extent->width, SAMPLED_UPLOAD_BYTES);
        sighted = search(bytes, count, 0, is_sampled ? 1 : WORD);
    }
    if (sighted.news)
        cg_sample_anew(CG_SAMPLE_ADDRESSES, call->site);
    if (sighted.any && target)
        CG_STORE(target->is_table, true);
    return count;
}

CG_HOT void cg_reach_note_upload(const struct cg_call *call, const struct cg_transfer *transfer) {
    const struct cg_extent *extent = &transfer->from.extent;
    const struct cg_cuda_block *pinning = cg_side_pinning(&transfer->from);
    struct cg_cuda_block *target = transfer->to.record;
    if (target && !target->has_had_upload)
        target->has_had_upload = true;
    if (!target && transfer->to.claim && extent->span > SMALL_UPLOAD_BYTES)
        CG_STORE(has_unrecorded_upload, true);
    bool is_readable = pinning ? cg_cuda_block_is_plain_memory(pinning) &&
                                     pinning->trap.kind != CG_TRAP_LOADS_AND_STORES
                               : cg_side_is_on_host(&transfer->from);
    size_t searched = is_readable ? search_upload(call, extent, target) : 0;
    if (target && searched < extent->span && !target->has_unsearched_upload)
        target->has_unsearched_upload = true;
}

void cg_reach_note_release(const struct cg_cuda_block *record) {
    if (record->has_unsearched_upload || record->kernels_may_reach)
        CG_STORE(latest_kernel_before_loss, cg_kernel_marks.latest);
}

/* Every kernel knows the address of a __managed__ variable. */
static bool is_shared_variable(const struct cg_cuda_block *record) {
    return record->kind == CG_CUDA_SYMBOL && record->block.space != CG_SPACE_DEVICE;
}

static bool may_hold_addresses(const struct cg_cuda_block *record) {
    return !record->block.is_freed && !record->is_io_memory &&
           (record->has_had_upload || record->kernels_may_reach || is_shared_variable(record));
}

static void add_searched_bytes(const struct cg_cuda_block *record, void *total) {
    *(size_t *)total += may_hold_addresses(record) ? record->block.size : 0;
}

static bool read_piece(const struct cg_cuda_block *record, void *context, uintptr_t start,
                       size_t bytes, char *piece) {
    if (cg_cuda_block_is_plain_memory(record))
        return cg_read_through_kernel(piece, start, bytes) == (long)bytes;
    void *own = cg_services->describe(start).context;
    return !cg_services->read_device(own ? own : context, start, bytes, piece);
}

/* False if some of it could not be read. Pieces overlap, so that no address is cut in two. */
static bool search_block(const struct cg_cuda_block *record, void *context, char *piece) {
    for (size_t at = 0; at + WORD <= record->block.size; at += PIECE_BYTES - WORD) {
        size_t bytes = cg_min(record->block.size - at, PIECE_BYTES);
        if (!read_piece(record, context, record->block.start + at, bytes, piece))
            return false;
        search(piece, bytes, 0, 1);
    }
    return true;
}

/* The runtime gets the memory of __managed__ variables by a route of its own, so only the process's
 * mappings show it. */
struct unrecorded {
    char *piece; /* NULL if nothing is to be read */
    bool is_any, is_unread;
};

static bool search_if_unrecorded(const struct cg_mapping *mapping, void *argument) {
    struct unrecorded *managed = argument;
    const struct cg_cuda_block *record = cg_cuda_block_at(mapping->start);
    if (!mapping->is_writable || (record && record->state != CG_CUDA_GONE))
        return true;
    const struct cg_pointer_facts facts = cg_services->describe(mapping->start);
    if (facts.space != CG_SPACE_MANAGED)
        return true;
    const struct cg_cuda_block whole = {
        .kind = CG_CUDA_PINNED, /* so read by the host */
        .block = {.start = mapping->start, .size = mapping->end - mapping->start}};
    managed->is_any = true;
    managed->is_unread |= managed->piece && !search_block(&whole, NULL, managed->piece);
    return true;
}

static struct unrecorded search_unrecorded(const struct cg_call *call, char *piece) {
    struct unrecorded managed = {.piece = piece};
    if (call->may_call_driver)
        cg_mappings_each(search_if_unrecorded, &managed);
    return managed;
}

static size_t searched_bytes(void) {
    size_t total = 0;
    cg_cuda_blocks_each(CG_CUDA_LIVE, add_searched_bytes, &total);
    return total;
}

/* Marks every block whose address the device holds; false if it could not read all. A block that
 * is thereby found to be in reach may hold addresses too, and calls for another round. */
static bool search_device(const struct cg_call *call, const struct cg_cuda_block *sought) {
    char *piece = cg_pages_map(PIECE_BYTES);
    bool is_whole = piece && !has_unrecorded_upload && !search_unrecorded(call, piece).is_unread;
    for (size_t done = 0, total;
         is_whole && !sought->kernels_may_reach && (total = searched_bytes()) > done;
         done = total) {
        is_whole = call->may_call_driver && total <= LARGEST_SEARCH;
        for (struct cg_cuda_block *record = NULL; (record = cg_cuda_block_pin_next(record));)
            if (is_whole && may_hold_addresses(record))
                is_whole = search_block(record, sought->owner, piece);
    }
    if (piece)
        cg_pages_unmap(piece, PIECE_BYTES);
    return is_whole;
}

static bool was_given_pageable(const struct cg_block *block) {
    for (size_t i = 0; i < CG_COUNT(pageable_arguments); i++)
        if (cg_block_holds(block, pageable_arguments[i]))
            return true;
    return false;
}

enum cg_reach cg_reach_of(const struct cg_call *call, const struct cg_block *block,
                          uint64_t kernels_done) {
    struct cg_place place;
    cg_resolve_quickly(block->start, &place);
    struct cg_cuda_block *record =
        place.record ? place.record : cg_registered_block_in(block->start, cg_max(block->size, 1));
    if (!place.record && was_given_pageable(place.block.space ? &place.block : block))
        return CG_IN_REACH;
    if (!record)
        return CG_OUT_OF_REACH;
    if (!record->kernels_may_reach && !record->was_sought)
        record->was_sought = search_device(call, record);
    if (record->kernels_may_reach)
        return CG_IN_REACH;
    bool has_seen_all = record->was_sought && latest_unread_kernel < record->born &&
                        latest_kernel_before_loss < cg_max(record->born, kernels_done + 1);
    return has_seen_all ? CG_OUT_OF_REACH : CG_REACH_UNKNOWN;
}

static void note_if_hidden(const struct cg_cuda_block *record, void *has_one) {
    *(bool *)has_one |=
        (record->is_in_table && record->kernels_may_reach) || is_shared_variable(record);
}

bool cg_reach_has_hidden_host_block(const struct cg_call *call) {
    bool has_one = search_unrecorded(call, NULL).is_any;
    cg_cuda_blocks_each(CG_CUDA_LIVE, note_if_hidden, &has_one);
    return has_one;
}
