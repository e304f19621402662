#include "check/leak/leak_scan.h"

#include "asan/fake_stack.h"
#include "check/leak/leak_missed.h"
#include "check/leak/leak_site.h"
#include "model/owner.h"
#include "model/roots.h"
#include "model/services.h"
#include "model/work.h"
#include "os/os.h"
#include "report/history.h"
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 4096, /* within one page, so it is read whole or not at all */
    BATCH_PIECES = 512,
    BATCH_BYTES = 128 * 1024,
    DIGEST_BYTES = 32 * 1024,
    HEAD_BYTES = 256 * 1024, /* what lies further into a range is mostly numbers */
    /* Reading managed memory that was never used would make the driver find pages for it. */
    MANAGED_GAP_BYTES = 64 << 20,
    ADDRESS_BITS = 48 /* the rest may be a tag */
};

struct piece {
    enum cg_root_kind kind;
    bool is_head;
};

static struct scan {
    struct cg_leak_blocks *blocks;
    struct cg_leak_block *unread, *unread_on_gpu;
    struct cg_leak_block *missed; /* the block being read, if it is not reached itself */
    size_t open_sites;            /* that still have enough unreached blocks to tell anything */
    size_t pointers;
    bool is_thorough, has_failed;

    size_t piece_count, batch_bytes;
    struct iovec ranges[BATCH_PIECES];
    struct piece pieces[BATCH_PIECES];
    struct cg_fake_stack_reader fake_stack;
} scan;

static char buffer[BATCH_BYTES];

static bool goes_on(void) {
    return scan.open_sites && !scan.has_failed;
}

static bool is_on_gpu(const struct cg_leak_block *block) {
    return block->space == CG_SPACE_DEVICE || block->space == CG_SPACE_MANAGED;
}

static void queue(struct cg_leak_block *block) {
    struct cg_leak_block **list = is_on_gpu(block) ? &scan.unread_on_gpu : &scan.unread;
    block->next_unread = *list;
    *list = block;
}

static void reach(struct cg_leak_block *block) {
    struct cg_leak_site *site = &cg_leak_sites[block->site];
    if (block->is_reached)
        return;
    block->is_reached = true;
    if (site->telling_misses && site->unreached-- == site->telling_misses)
        scan.open_sites--;
    queue(block);
}

static void join_groups(cg_site one, cg_site other) {
    struct cg_leak_site *child = cg_leak_group_of(one);
    struct cg_leak_site *parent = cg_leak_group_of(other);
    if (child == parent)
        return;
    child->parent = (cg_site)(parent - cg_leak_sites);
    if (child->is_cleared)
        parent->is_cleared = true;
}

CG_NOINLINE static void follow(uintptr_t address, enum cg_root_kind kind) {
    struct cg_leak_block *block = cg_leak_blocks_find(scan.blocks, address);
    if (!block || (kind == CG_ROOT_DRIVER && block->space != CG_SPACE_HEAP))
        return;
    scan.pointers++;
    if (!scan.missed)
        reach(block);
    else if (!block->is_reached || cg_leak_site_is_cleared(block->site))
        join_groups(scan.missed->site, block->site);
}

static void search_by(size_t step, const char *bytes, size_t count, enum cg_root_kind kind) {
    const uintptr_t low = scan.blocks->low;
    const uintptr_t span = scan.blocks->span;
    for (size_t at = 0; at + sizeof(uintptr_t) <= count; at += step) {
        uintptr_t word = 0;
        __builtin_memcpy(&word, bytes + at, sizeof word);
        if (kind == CG_ROOT_FAKE_STACK && !cg_fake_stack_word_is_live(&scan.fake_stack, word))
            continue;
        uintptr_t address = word % ((uintptr_t)1 << ADDRESS_BITS);
        if (address - low < span)
            follow(address, kind);
        /* Python's bindings keep addresses as integers, with a 30-bit digit in each 32 bits. */
        address = (word >> 32 << 30) | (uint32_t)word;
        if (address - low < span && !((uint32_t)word >> 30))
            follow(address, kind);
    }
}

static void add_to_digest(const char *bytes, size_t count) {
    uint32_t digest = scan.missed->digest;
    for (size_t i = 0; i < count; i++)
        digest = digest * 31 + (uint8_t)bytes[i];
    scan.missed->digest = digest ? digest : 1;
}

/* Packed structures leave pointers unaligned. */
static void search(const char *bytes, size_t count, struct piece piece) {
    size_t before = scan.pointers;
    search_by(sizeof(uintptr_t), bytes, count, piece.kind);
    if (scan.missed)
        add_to_digest(bytes, count);
    else if (scan.is_thorough && piece.kind == CG_ROOT_PROGRAM &&
             (piece.is_head || scan.pointers != before))
        search_by(1, bytes, count, piece.kind);
}

/* The kernel may refuse to copy from pages that a driver mapped. */
static void search_if_pinned(const struct iovec *range, struct piece piece) {
    uintptr_t start = (uintptr_t)range->iov_base;
    struct cg_cuda_block *record = cg_cuda_block_at(start);
    if (!record || !cg_cuda_block_pin(record))
        return;
    if (record->state == CG_CUDA_LIVE && record->kind == CG_CUDA_PINNED &&
        (cg_page_trap_is_stepped(&record->trap) || cg_is_readable(start)))
        search(memcpy(buffer, range->iov_base, range->iov_len), range->iov_len, piece);
    cg_cuda_block_unpin(record);
}

/* The driver's copy moves no managed page. */
static void read_gpu_block(uintptr_t start, size_t size) {
    struct cg_cuda_block *record = cg_cuda_block_at(start);
    if (!record || !cg_cuda_block_pin(record))
        return;
    size = record->block.start == start ? cg_min(size, record->block.size) : 0;
    const struct cg_pointer_facts facts = cg_services->describe(start);
    void *context = facts.context ? facts.context : record->owner;
    size_t gap = facts.space == CG_SPACE_MANAGED ? MANAGED_GAP_BYTES : size;
    for (size_t at = 0, end = gap; context && at < cg_min(size, end) && goes_on();
         at += sizeof buffer) {
        size_t bytes = cg_min(size - at, sizeof buffer);
        size_t before = scan.pointers;
        if (cg_services->read_device(context, start + at, bytes, buffer)) {
            scan.has_failed = !scan.missed;
            break;
        }
        search(buffer, bytes, (struct piece){CG_ROOT_PROGRAM, at == 0});
        if (scan.pointers != before)
            end = at + bytes + gap;
    }
    cg_cuda_block_unpin(record);
}

static void read_batch(void) {
    for (size_t next = 0; next < scan.piece_count && goes_on();) {
        const struct iovec into = {buffer, sizeof buffer};
        long copied = syscall(SYS_process_vm_readv, cg_thread_id(), &into, 1L, &scan.ranges[next],
                              scan.piece_count - next, 0L);
        scan.has_failed = copied < 0 && errno != EFAULT;
        for (long at = 0; next < scan.piece_count && at + (long)scan.ranges[next].iov_len <= copied;
             at += (long)scan.ranges[next++].iov_len)
            search(buffer + at, scan.ranges[next].iov_len, scan.pieces[next]);
        if (next < scan.piece_count)
            search_if_pinned(&scan.ranges[next], scan.pieces[next]);
        next++;
    }
    scan.piece_count = scan.batch_bytes = 0;
}

static void read_pieces(uintptr_t start, uintptr_t end, struct piece piece) {
    for (start = cg_align_up(start, sizeof start); start < end;) {
        size_t bytes = cg_min(end, cg_align_up(start + 1, PIECE_BYTES)) - start;
        if (scan.piece_count == BATCH_PIECES || scan.batch_bytes + bytes > BATCH_BYTES)
            read_batch();
        scan.pieces[scan.piece_count] = piece;
        scan.ranges[scan.piece_count++] = (struct iovec){(void *)start, bytes};
        scan.batch_bytes += bytes;
        start += bytes;
    }
}

/* Much of a stack or an arena was never used, and reading it would cost a fault for each page. */
static void read_resident(uintptr_t start, uintptr_t end, enum cg_root_kind kind) {
    static unsigned char is_resident[4096];
    size_t page = cg_page_size();
    for (uintptr_t at = cg_align_down(start, page); at < end && goes_on();) {
        size_t pages = cg_min(sizeof is_resident, (end - at + page - 1) / page);
        if (cg_cuda_block_at(cg_max(at, start)) || mincore((void *)at, pages * page, is_resident))
            memset(is_resident, 1, pages);
        for (size_t i = 0; i < pages; i++, at += page)
            if (is_resident[i] & 1)
                read_pieces(cg_max(at, start), cg_min(at + page, end), (struct piece){kind, false});
    }
}

static void read_range(uintptr_t start, uintptr_t end, enum cg_root_kind kind) {
    if (kind == CG_ROOT_STACK || kind == CG_ROOT_FAKE_STACK) {
        read_resident(start, end, kind);
        return;
    }
    uintptr_t head_end = cg_min(end, cg_align_up(start + HEAD_BYTES, PIECE_BYTES));
    read_pieces(start, head_end, (struct piece){kind, true});
    if (scan.is_thorough && head_end < end)
        read_resident(head_end, end, kind);
}

static void read_host_block(const struct cg_leak_block *block, size_t bytes) {
    bool is_drivers = cg_leak_sites[block->site].owner == CG_OWNER_DRIVER;
    read_range(block->start, block->start + bytes, is_drivers ? CG_ROOT_DRIVER : CG_ROOT_PROGRAM);
}

/* The GPU's memory comes last, as it is the slowest to read. */
static void follow_pointers(void) {
    while (goes_on()) {
        struct cg_leak_block *block = scan.unread;
        if (block) {
            scan.unread = block->next_unread;
            read_host_block(block, block->size);
        } else if (scan.piece_count) {
            read_batch();
        } else if (scan.is_thorough && scan.unread_on_gpu) {
            block = scan.unread_on_gpu;
            scan.unread_on_gpu = block->next_unread;
            read_gpu_block(block->start, block->size);
        } else {
            return;
        }
    }
}

/* Each pass reads the reached blocks anew, and so may catch a pointer that was on the move. */
static void make_pass(uintptr_t frame) {
    scan.unread_on_gpu = NULL;
    for (struct cg_leak_block *block = scan.blocks->all, *end = block + scan.blocks->count;
         block < end; block++) {
        if (block->is_reached)
            queue(block);
        else if (cg_leak_sites[block->site].owner > CG_OWNER_PROGRAM ||
                 cg_leak_site_is_cleared(block->site) || block->is_root)
            reach(block);
    }
    if (!cg_roots_each(frame, read_range)) {
        cg_count(CG_COUNT_BLIND_LEAK_SCANS);
        scan.has_failed = true;
    }
    follow_pointers();
}

/* Notes which sites each missed block points to, and a digest of its first bytes. Work that
 * was queued before a block was lost may still change it, and would pass for a use. */
static void read_missed_blocks(void) {
    bool is_gpu_idle = cg_kernels_are_idle() && !cg_work_next_unfinished(CG_WORK_COPY, NULL);
    for (size_t i = 0; i < scan.blocks->count && goes_on(); i++) {
        scan.missed = &scan.blocks->all[i];
        if (scan.missed->is_reached)
            continue;
        size_t bytes = cg_min(scan.missed->size, DIGEST_BYTES);
        if (!is_on_gpu(scan.missed))
            read_host_block(scan.missed, bytes);
        else if (is_gpu_idle)
            read_gpu_block(scan.missed->start, bytes);
        read_batch();
    }
}

bool cg_leak_scan(struct cg_leak_blocks *blocks, uintptr_t frame) {
    memset(&scan, 0, sizeof scan);
    scan.blocks = blocks;
    cg_leak_missed_make_roots(blocks);
    for (size_t i = 0; i < blocks->count; i++) {
        struct cg_leak_site *site = &cg_leak_sites[blocks->all[i].site];
        if (site->telling_misses && ++site->unreached == site->telling_misses)
            scan.open_sites++;
    }
    make_pass(frame);
    scan.is_thorough = true;
    if (goes_on())
        make_pass(frame);
    blocks->is_fully_searched = goes_on();
    read_missed_blocks();
    return !scan.has_failed;
}
