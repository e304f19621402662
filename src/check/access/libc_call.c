#include "check/access/libc_call.h"

#include "check/access/libc_variables.h"
#include "heap/heap.h"
#include "model/explained.h"
#include "model/room.h"
#include "model/tensor.h"
#include "os/exports.h"
#include "os/os.h"
#include "report/report.h"
#include "report/suppress/suppress.h"
#include <linux/major.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <wchar.h>

static size_t room_in(const struct cg_block *block, uintptr_t address) {
    return !block->is_freed && cg_block_holds(block, address) ? cg_block_end(block) - address : 0;
}

/* Device memory is left out: a driver or a file system may take it where the processor cannot. */
static bool find_allocated(uintptr_t address, struct cg_block *block) {
    if (cg_heap_owns(address))
        return cg_heap_find(address, block);
    const struct cg_cuda_block *record = cg_cuda_block_at(address);
    if (!record || (record->kind != CG_CUDA_PINNED && record->kind != CG_CUDA_MANAGED))
        return false;
    *block = record->block;
    return (record->state == CG_CUDA_LIVE || record->state == CG_CUDA_QUARANTINED) &&
           address - record->base < record->reserved_bytes;
}

/* The block that bounds a range. A pool may clear its whole slab, whatever it has declared there.
 */
static bool find_block(uintptr_t start, size_t bytes, struct cg_block *block) {
    bool is_allocated = find_allocated(start, block);
    struct cg_tensor tensor;
    if (is_allocated && block->space != CG_SPACE_HEAP && cg_tensor_find(start, &tensor)) {
        *block = tensor.block;
        block->size = tensor.shows_room ? tensor.room : block->size;
        cg_declared_find(start, block);
        return true;
    }
    if (!cg_declared_any() || (is_allocated && block->start == start && block->size == bytes))
        return is_allocated;
    return cg_declared_find(start, block) || is_allocated;
}

/* Checkpointers and collectors go by pages, whoever owns them. */
static bool takes_whole_pages(const struct cg_access *access, const struct cg_block *block) {
    bool is_variable = block->space == CG_SPACE_STACK || block->space == CG_SPACE_GLOBAL;
    return (access->start | access->bytes) % cg_page_size() == 0 &&
           (access->kind == CG_ACCESS_READ || is_variable) &&
           (access->start != block->start || block->size < cg_page_size());
}

enum tense {
    WOULD,
    WOULD_AT_LEAST,
    WOULD_UP_TO,
    DID
};

/* Returns whether that stops the call. The driver handles guards on cuguard's behalf. */
static CG_COLD bool report(struct cg_libc_call *call, const struct cg_access *access,
                           const struct cg_block *block, enum tense tense) {
    static const char *const qualifiers[] = {
        [WOULD_AT_LEAST] = "at least ", [WOULD_UP_TO] = "up to ", [DID] = NULL};
    CG_KEEP_ERRNO;
    if (call->is_stopped)
        return true;
    if (cg_code_is_drivers(call->caller.pc) || takes_whole_pages(access, block))
        return false;
    struct cg_finding finding = {.problem = block->is_freed ? CG_CALL_ON_FREED
                                            : block->space == CG_SPACE_STACK
                                                ? CG_CALL_OUTSIDE_LOCAL
                                                : CG_CALL_OUTSIDE_BLOCK,
                                 .origin = CG_ORIGIN_HOST,
                                 .strength = CG_PROVEN,
                                 .stopped = tense != DID,
                                 .entry = call->entry,
                                 .at = cg_site_of(&call->caller, CG_SITE_MAX_FRAMES),
                                 .buffer = *block,
                                 .access = *access,
                                 .detail = qualifiers[tense]};
    if (!block->is_freed)
        finding.excess_bytes = access->start < block->start
                                   ? block->start - access->start
                                   : access->start - cg_block_end(block) + access->bytes;
    /* MPICH 5 reads past a block of its own as it starts, and its user can do nothing about that.
     */
    if (access->kind == CG_ACCESS_READ && cg_site_is_mpis(finding.at) &&
        cg_site_is_mpis(block->allocated)) {
        finding.strength = CG_SUSPECTED;
        finding.stopped = !cg_is_note(&finding);
        finding.is_mpis_own = true;
    }
    cg_report(&finding);
    call->is_stopped = !cg_is_note(&finding) && !cg_suppression_was_used();
    if (access->kind == CG_ACCESS_WRITE && (tense == DID || (tense == WOULD && !call->is_stopped)))
        cg_damage_explain(block);
    return call->is_stopped;
}

static bool is_misfit(const struct cg_libc_call *call, const struct cg_access *access,
                      struct cg_block *block) {
    if (!access->bytes)
        return false;
    return find_block(access->start, access->bytes, block)
               ? access->bytes > room_in(block, access->start)
               : cg_libc_crosses_variable(&call->caller, access, block);
}

size_t cg_libc_admit(struct cg_libc_call *call, const struct cg_access *access) {
    const struct cg_cuda_block *record = cg_cuda_block_at(access->start);
    if (record && record->state == CG_CUDA_LIVE && !cg_tensors_any() && !cg_declared_any() &&
        access->bytes <= room_in(&record->block, access->start))
        return access->bytes;
    struct cg_block block;
    return is_misfit(call, access, &block) && report(call, access, &block, WOULD)
               ? room_in(&block, access->start)
               : access->bytes;
}

/* Much code compares a short string with a longer prefix, and counts on an early difference. */
size_t cg_libc_admit_comparison(struct cg_libc_call *call, const void *one, const void *other,
                                size_t bytes) {
    const struct cg_access sides[] = {{(uintptr_t)one, bytes, CG_ACCESS_READ},
                                      {(uintptr_t)other, bytes, CG_ACCESS_READ}};
    struct cg_block blocks[2];
    size_t rooms[2];
    for (size_t i = 0; i < 2; i++)
        rooms[i] =
            is_misfit(call, &sides[i], &blocks[i]) ? room_in(&blocks[i], sides[i].start) : bytes;
    size_t shorter = rooms[1] < rooms[0];
    bool ends_early =
        rooms[shorter] < bytes && (CG_LIBC(memcmp)(one, other, rooms[shorter]) != 0 ||
                                   report(call, &sides[shorter], &blocks[shorter], WOULD));
    return ends_early ? rooms[shorter] : bytes;
}

static size_t length_of(const struct cg_scan *scan, size_t limit) {
    if (scan->unit > 1)
        return CG_LIBC(wcsnlen)(scan->start, cg_min(limit, PTRDIFF_MAX / scan->unit));
    if (!scan->sought)
        return CG_LIBC(strnlen)(scan->start, limit);
    const char *found = CG_LIBC(memchr)(scan->start, scan->sought, limit);
    return found ? (size_t)(found - (const char *)scan->start) : limit;
}

size_t cg_libc_admit_scan(struct cg_libc_call *call, const struct cg_scan *scan) {
    struct cg_access access = {(uintptr_t)scan->start, 0, CG_ACCESS_READ};
    struct cg_block block;
    if (!find_block(access.start, scan->limit, &block)) {
        size_t length = length_of(scan, scan->limit);
        access.bytes = cg_min(length + 1, scan->limit) * scan->unit;
        return access.bytes && cg_libc_crosses_variable(&call->caller, &access, &block) &&
                       report(call, &access, &block, WOULD)
                   ? room_in(&block, access.start) / scan->unit
                   : length;
    }
    size_t room = room_in(&block, access.start) / scan->unit;
    size_t length = length_of(scan, cg_min(room, scan->limit));
    access.bytes = (room + 1) * scan->unit;
    return length < room || room >= scan->limit || report(call, &access, &block, WOULD_AT_LEAST)
               ? length
               : length_of(scan, scan->limit);
}

/* A buffer that is full may be offered once more, to learn that the input has ended. */
void cg_libc_admit_fill(struct cg_libc_call *call, const void *to, size_t limit) {
    const struct cg_access access = {(uintptr_t)to, limit, CG_ACCESS_WRITE};
    struct cg_block block;
    if (limit && find_block(access.start, limit, &block) && !room_in(&block, access.start) &&
        (block.is_freed || access.start != cg_block_end(&block)))
        report(call, &access, &block, WOULD_UP_TO);
}

/* At an inaccessible page the kernel stops without an error, if it has copied anything. */
static bool was_cut_short(const struct cg_fill *fill, size_t room) {
    CG_KEEP_ERRNO;
    struct stat status;
    if (fill->descriptor < 0 || !fill->bytes || fill->bytes != room ||
        cg_is_readable((uintptr_t)fill->to + room) ||
        syscall(SYS_fstat, fill->descriptor, &status) != 0)
        return false;
    if (S_ISCHR(status.st_mode)) /* /dev/zero and its kin never run dry */
        return major(status.st_rdev) == MEM_MAJOR;
    int64_t reached = fill->offset < 0 ? syscall(SYS_lseek, fill->descriptor, 0L, SEEK_CUR)
                                       : fill->offset + (int64_t)fill->bytes;
    return S_ISREG(status.st_mode) && reached < status.st_size;
}

void cg_libc_judge_fill(struct cg_libc_call *call, const struct cg_fill *fill) {
    struct cg_access access = {(uintptr_t)fill->to, fill->bytes, CG_ACCESS_WRITE};
    struct cg_block block;
    if (call->stores_trapped != cg_stores_trapped) /* within the call, and reported there */
        return;
    if (is_misfit(call, &access, &block)) {
        report(call, &access, &block, DID);
        return;
    }
    access.bytes = fill->limit;
    if (!find_block(access.start, fill->limit, &block))
        return;
    size_t room = room_in(&block, access.start);
    if (fill->limit > room && (fill->has_faulted || was_cut_short(fill, room)))
        report(call, &access, &block, WOULD_UP_TO);
}
