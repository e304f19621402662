#include "check/leak_scan.h"

#include "asan/fake_stack.h"
#include "base/os.h"
#include "base/standstill.h"
#include "check/leak_blocks.h"
#include "check/leak_owner.h"
#include "check/leak_roots.h"
#include "check/leak_uploads.h"
#include "check/services.h"
#include "heap/heap.h"
#include "report/history.h"
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 4096, /* within one page, so it is read whole or not at all */
    BATCH_PIECES = 512,
    BATCH_BYTES = 128 * 1024,
    HEAD_BYTES = 64 * 1024,
    GPU_PIECE_BYTES = 256,
    GPU_PIECES = 32768,
    MANAGED_GAP_BYTES = 4096, /* the host builds structures there, with data between pointers */
    ADDRESS_BITS = 48,        /* the rest may be a tag */
    PATIENCE_MS = 100,
    MOST_REREADINGS = 24,
    FEWEST_QUIET = 2,
    MOST_QUIET = 8,
    CHEAP_REREADINGS_NS = 10000000
};

static struct scan {
    struct cg_scan_request request;
    struct cg_leak_blocks blocks;
    struct cg_leak_block *unread, *unread_on_gpu;
    uint64_t deadline_ns;
    size_t pointers, reached, gpu_pieces;
    bool is_rereading, has_failed;

    size_t piece_count, batch_bytes;
    struct iovec pieces[BATCH_PIECES];
    enum cg_root_kind kinds[BATCH_PIECES];
    struct cg_fake_stack_reader fake_stack;
} scan;

static bool is_on_gpu(const struct cg_leak_block *block) {
    return block->space == CG_SPACE_DEVICE || block->space == CG_SPACE_MANAGED;
}

static void reach(struct cg_leak_block *block) {
    if (block->is_reached)
        return;
    struct cg_leak_block **list = is_on_gpu(block) ? &scan.unread_on_gpu : &scan.unread;
    scan.reached++;
    block->is_reached = true;
    block->next_unread = *list;
    *list = block;
}

static void follow(uintptr_t address, enum cg_root_kind kind) {
    if (address - scan.blocks.low > scan.blocks.span)
        return;
    struct cg_leak_block *block = cg_leak_blocks_find(&scan.blocks, address);
    if (!block || (kind == CG_ROOT_DRIVER && block->space != CG_SPACE_HEAP))
        return;
    scan.pointers++;
    reach(block);
}

/* Python's bindings keep addresses as integers, which have a 30-bit digit in each 32 bits. */
static uintptr_t from_python_integer(uintptr_t word) {
    uint32_t low = (uint32_t)word;
    return low >> 30 || !(word >> 32) ? 0 : (word >> 32 << 30) | low;
}

static void search(const char *bytes, size_t count, enum cg_root_kind kind) {
    bool is_bytewise = scan.request.is_thorough && !scan.is_rereading && kind == CG_ROOT_PROGRAM;
    size_t step = is_bytewise ? 1 : sizeof(uintptr_t);
    for (size_t at = 0; at + sizeof(uintptr_t) <= count; at += step) {
        uintptr_t word = 0;
        __builtin_memcpy(&word, bytes + at, sizeof word);
        if (kind == CG_ROOT_FAKE_STACK && !cg_fake_stack_word_is_live(&scan.fake_stack, word))
            continue;
        follow(word % ((uintptr_t)1 << ADDRESS_BITS), kind);
        follow(from_python_integer(word), kind);
    }
}

/* The kernel may refuse to copy from pages that a driver mapped. */
static void search_if_pinned(const struct iovec *piece) {
    uintptr_t start = (uintptr_t)piece->iov_base;
    if (!cg_cuda_block_at(start))
        return;
    if (!cg_lock_within(&cg_cuda_blocks_lock, PATIENCE_MS)) {
        scan.has_failed = true;
        return;
    }
    const struct cg_cuda_block *record = cg_cuda_block_at(start);
    if (record && record->state == CG_CUDA_LIVE && record->kind == CG_CUDA_PINNED &&
        cg_is_readable(start))
        search(piece->iov_base, piece->iov_len, CG_ROOT_PROGRAM);
    cg_unlock(&cg_cuda_blocks_lock);
}

static void read_batch(void) {
    static char buffer[BATCH_BYTES];
    for (size_t next = 0; next < scan.piece_count && !scan.has_failed;) {
        const struct iovec into = {buffer, sizeof buffer};
        long copied = syscall(SYS_process_vm_readv, cg_thread_id(), &into, 1L, &scan.pieces[next],
                              scan.piece_count - next, 0L);
        scan.has_failed = (copied < 0 && errno != EFAULT) || cg_census_work_ns() > scan.deadline_ns;
        for (long at = 0; next < scan.piece_count && at + (long)scan.pieces[next].iov_len <= copied;
             at += (long)scan.pieces[next++].iov_len)
            search(buffer + at, scan.pieces[next].iov_len, scan.kinds[next]);
        if (next < scan.piece_count)
            search_if_pinned(&scan.pieces[next++]);
    }
    scan.piece_count = scan.batch_bytes = 0;
}

static void read_range(uintptr_t start, uintptr_t end, enum cg_root_kind kind) {
    for (start = cg_align_up(start, sizeof start); start < end && !scan.has_failed;) {
        size_t bytes = cg_min(end, cg_align_up(start + 1, PIECE_BYTES)) - start;
        if (scan.piece_count == BATCH_PIECES || scan.batch_bytes + bytes > BATCH_BYTES)
            read_batch();
        scan.kinds[scan.piece_count] = kind;
        scan.pieces[scan.piece_count++] = (struct iovec){(void *)start, bytes};
        scan.batch_bytes += bytes;
        start += bytes;
    }
}

static enum cg_site_owner owner_of(const struct cg_leak_block *block) {
    struct cg_site_account *account = cg_census_account_locked(block->site);
    return account && account->held.blocks ? cg_leak_owner_of(account) : CG_OWNER_PROGRAM;
}

/* Most large blocks hold numbers, so a quick scan gives up on one that starts with no pointer. */
static void read_host_block(const struct cg_leak_block *block) {
    enum cg_root_kind kind = owner_of(block) == CG_OWNER_DRIVER ? CG_ROOT_DRIVER : CG_ROOT_PROGRAM;
    const struct cg_cuda_block *record =
        block->space == CG_SPACE_PINNED ? cg_cuda_block_at(block->start) : NULL;
    if (record && record->state != CG_CUDA_LIVE)
        return;
    uintptr_t start = block->start;
    if (block->size > HEAD_BYTES &&
        (!scan.request.is_thorough || (record && record->is_write_combined))) {
        read_batch();
        size_t before = scan.pointers;
        read_range(start, start + PIECE_BYTES, kind);
        read_batch();
        if (scan.pointers == before)
            return;
        start += PIECE_BYTES;
    }
    read_range(start, block->start + block->size, kind);
}

/* Goes on for as long as it meets pointers. The driver's copy moves no managed page. */
static void read_gpu_range(uintptr_t start, size_t size) {
    const struct cg_cuda_block *record = cg_cuda_block_at(start);
    void *context = record && record->kind != CG_CUDA_SYMBOL ? record->owner : NULL;
    if (!context || record->state != CG_CUDA_LIVE)
        return;
    char piece[GPU_PIECE_BYTES];
    size_t gap = record->block.space == CG_SPACE_MANAGED ? MANAGED_GAP_BYTES : sizeof piece;
    for (size_t at = 0, end = gap; at < cg_min(size, end) && !scan.has_failed; at += sizeof piece) {
        size_t bytes = cg_min(size - at, sizeof piece);
        size_t before = scan.pointers;
        if (++scan.gpu_pieces > GPU_PIECES ||
            cg_services->read_device_guard(context, start + at, bytes, piece) != 0)
            scan.has_failed = true;
        else
            search(piece, bytes, CG_ROOT_PROGRAM);
        if (scan.pointers != before)
            end = at + sizeof piece + gap;
    }
}

static void follow_host_pointers(void) {
    while (!scan.has_failed && (scan.unread || scan.piece_count)) {
        struct cg_leak_block *block = scan.unread;
        if (block) {
            scan.unread = block->next_unread;
            read_host_block(block);
        } else {
            read_batch();
        }
    }
}

static void follow_gpu_pointers(void) {
    while (!scan.has_failed && scan.unread_on_gpu) {
        struct cg_leak_block *block = scan.unread_on_gpu;
        scan.unread_on_gpu = block->next_unread;
        read_gpu_range(block->start, block->size);
        follow_host_pointers();
    }
}

static bool is_kept_out_of_sight(const struct cg_leak_block *block) {
    return owner_of(block) != CG_OWNER_PROGRAM ||
           (block->space != CG_SPACE_HEAP && cg_leak_uploads_keep(block->site));
}

static void read_roots(void) {
    if (!cg_leak_roots_each(scan.request.frame, read_range)) {
        cg_count(CG_COUNT_BLIND_LEAK_SCANS);
        scan.has_failed = true;
    }
    read_batch();
    for (size_t i = 0; i < scan.blocks.count; i++)
        if (is_kept_out_of_sight(&scan.blocks.all[i]))
            reach(&scan.blocks.all[i]);
}

/* Other threads may release a block before its pointer is read. */
static bool is_still_held(const struct cg_leak_block *block) {
    struct cg_block now;
    if (block->space == CG_SPACE_HEAP)
        return !cg_heap_owns(block->start) ||
               (cg_heap_find(block->start, &now) && !now.is_freed && now.size == block->size);
    const struct cg_cuda_block *record = cg_cuda_block_at(block->start);
    return !record || record->state == CG_CUDA_LIVE || record->ended_with_context;
}

static void count_losses(void) {
    for (struct cg_site_account *account = NULL; (account = cg_census_next_locked(account));)
        account->losses.lost_blocks = account->losses.lost_bytes = 0;
    for (size_t i = 0; i < scan.blocks.count; i++) {
        const struct cg_leak_block *block = &scan.blocks.all[i];
        struct cg_site_account *account =
            block->is_reached ? NULL : cg_census_account_locked(block->site);
        if (account && is_still_held(block)) {
            account->losses.lost_blocks++;
            account->losses.lost_bytes += block->size;
        }
    }
}

static void read_host_memory(const struct cg_scan_request *request, uint64_t deadline_ns) {
    memset(&scan, 0, sizeof scan);
    scan.request = *request;
    scan.deadline_ns = deadline_ns;
    scan.has_failed = !cg_leak_blocks_take(&scan.blocks, request->blocks, request->is_at_exit);
    if (!scan.has_failed)
        read_roots();
    follow_host_pointers();
}

/* Reads the aligned words of all that was read before. True if it no longer leads anywhere new. */
static bool reread_host_memory(void) {
    size_t before = scan.reached;
    scan.is_rereading = true;
    read_roots();
    for (size_t i = 0; i < scan.blocks.count; i++)
        if (scan.blocks.all[i].is_reached && !is_on_gpu(&scan.blocks.all[i]))
            read_host_block(&scan.blocks.all[i]);
    read_batch();
    scan.is_rereading = false;
    follow_host_pointers();
    return scan.reached == before;
}

/* A pointer on the move can slip past any one reading, so more are made while they are cheap. */
static bool reread_until_quiet(void) {
    uint64_t cheap_until_ns = cg_census_work_ns() + CHEAP_REREADINGS_NS;
    unsigned quiet = 0;
    for (unsigned i = 0; i < MOST_REREADINGS && !scan.has_failed; i++) {
        quiet = reread_host_memory() ? quiet + 1 : 0;
        if (quiet >= (cg_census_work_ns() < cheap_until_ns ? MOST_QUIET : FEWEST_QUIET))
            return true;
    }
    return false;
}

/* A thread that rearranges a table or a list under the scan hides all that it holds. One that uses
 * the heap for that is stopped; any other shows in further readings. */
static void read_host_memory_at_rest(const struct cg_scan_request *request, uint64_t deadline_ns) {
    cg_standstill_begin(request->work_limit_ns, &cg_cuda_blocks_lock);
    read_host_memory(request, deadline_ns);
    /* A thread that has stopped since may first have finished making a block that is not listed. */
    if (cg_standstill_has_stopped_any() && !scan.has_failed) {
        cg_leak_blocks_release(&scan.blocks);
        read_host_memory(request, deadline_ns);
    }
    bool is_quiet = reread_until_quiet();
    if (!cg_standstill_end() || !is_quiet)
        scan.has_failed = true;
}

bool cg_leak_scan_locked(const struct cg_scan_request *request) {
    uint64_t deadline_ns = cg_census_work_ns() + request->work_limit_ns;
    if (request->is_thorough) {
        read_host_memory_at_rest(request, deadline_ns);
        follow_gpu_pointers();
    } else {
        read_host_memory(request, deadline_ns);
    }
    if (!scan.has_failed) {
        cg_count(CG_COUNT_LEAK_SCANS);
        count_losses();
    }
    cg_leak_blocks_release(&scan.blocks);
    return !scan.has_failed;
}
