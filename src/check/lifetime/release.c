#include "check/lifetime/release.h"

#include "asan/asan.h"
#include "os/module.h"
#include "os/os.h"
#include "os/thread.h"

#include "model/owner.h"

#include "model/resolve.h"
#include "model/services.h"

#include "model/sample.h"
#include "report/report.h"
#include "report/summary.h"

static atomic_bool is_runtime_ending;

void cg_release_runtime_is_ending(void) {
    is_runtime_ending = true;
}

static struct cg_finding finding_for(const struct cg_call *call, enum cg_problem problem,
                                     uintptr_t address, const struct cg_block *block) {
    struct cg_finding finding = cg_finding_at(call, problem);
    finding.stopped = true;
    finding.access.start = address;
    finding.buffer = *block;
    return finding;
}

void cg_release_report_misfit(const struct cg_call *call, uintptr_t address,
                              const struct cg_block *block) {
    enum cg_problem problem = address == block->start ? CG_DOUBLE_FREE : CG_INTERIOR_FREE;
    struct cg_finding finding =
        finding_for(call, block->space ? problem : CG_FREE_OF_UNKNOWN, address, block);
    cg_report(&finding);
}

static void report_wrong_function(const struct cg_call *call, uintptr_t address,
                                  const struct cg_block *block, const char *right_one) {
    struct cg_finding finding = finding_for(call, CG_WRONG_FREE, address, block);
    finding.detail = right_one;
    cg_report(&finding);
}

static const char *releaser_of(enum cg_cuda_kind kind) {
    static const char *const names[] = {[CG_CUDA_DEVICE] = "cudaFree",
                                        [CG_CUDA_PITCHED] = "cudaFree",
                                        [CG_CUDA_POOLED] = "cudaFreeAsync or cudaFree",
                                        [CG_CUDA_MAPPED] = "cuMemUnmap",
                                        [CG_CUDA_SYMBOL] = NULL,
                                        [CG_CUDA_MANAGED] = "cudaFree",
                                        [CG_CUDA_PINNED] = "cudaFreeHost",
                                        [CG_CUDA_REGISTERED] = "cudaHostUnregister"};
    return names[kind];
}

static bool releases(enum cg_releaser releaser, enum cg_cuda_kind kind) {
    if (kind == CG_CUDA_PINNED)
        return releaser == CG_RELEASER_HOST;
    if (kind == CG_CUDA_REGISTERED)
        return releaser == CG_RELEASER_UNREGISTER;
    return (releaser == CG_RELEASER_DEVICE || releaser == CG_RELEASER_ASYNC) &&
           kind != CG_CUDA_MAPPED && kind != CG_CUDA_SYMBOL;
}

static struct cg_cuda_block *record_for(const struct cg_release *release) {
    struct cg_cuda_block *registered = release->releaser == CG_RELEASER_UNREGISTER
                                           ? cg_registered_block_in(release->address, 1)
                                           : NULL;
    return registered && registered->state != CG_CUDA_GONE ? registered
                                                           : cg_cuda_block_at(release->address);
}

static void report_misuse(const struct cg_call *call, const struct cg_release *release,
                          const struct cg_cuda_block *record) {
    if (!record->block.is_freed && !releases(release->releaser, record->kind)) {
        report_wrong_function(call, release->address, &record->block, releaser_of(record->kind));
    } else if (record->ended_with_context) {
        /* Destructors that run after cudaDeviceReset do this, and no harm comes of it. */
        struct cg_finding note =
            finding_for(call, CG_DOUBLE_FREE, release->address, &record->block);
        note.strength = CG_SUSPECTED;
        cg_report(&note);
    } else {
        cg_release_report_misfit(call, release->address, &record->block);
    }
}

struct cg_cuda_block *cg_release_claim(const struct cg_release *release) {
    struct cg_cuda_block *record = record_for(release);
    return record && releases(release->releaser, record->kind) &&
                   cg_cuda_block_claim(record, release->address)
               ? record
               : NULL;
}

bool cg_release_refuse(const struct cg_call *call, const struct cg_release *release) {
    const struct cg_cuda_block *record = record_for(release);
    if (!record || record->state == CG_CUDA_GONE || !record->block.front_guard_bytes)
        return false;
    report_misuse(call, release, record);
    return true;
}

bool cg_release_explain_refusal(const struct cg_call *call, const struct cg_release *release,
                                int error) {
    enum {
        ERROR_NOT_REGISTERED = 713
    };
    if (error != CG_ERROR_INVALID_VALUE && error != ERROR_NOT_REGISTERED)
        return false;
    const struct cg_cuda_block *record = record_for(release);
    struct cg_place place;
    cg_resolve(release->address, &place);
    bool is_host_memory = cg_place_is_ordinary_host_memory(&place);
    bool unregisters = release->releaser == CG_RELEASER_UNREGISTER;
    if (record && (unregisters ? record->kind == CG_CUDA_REGISTERED : !is_host_memory))
        report_misuse(call, release, record);
    else if (unregisters)
        return false; /* a common way to ask */
    else if (place.block.is_freed || !is_host_memory)
        cg_release_report_misfit(call, release->address, &place.block);
    else
        report_wrong_function(call, release->address, &place.block,
                              place.block.space == CG_SPACE_HEAP ? "free or delete" : NULL);
    return true;
}

static void report_registered(const struct cg_call *call, const struct cg_block *block,
                              const struct cg_cuda_block *registered) {
    struct cg_finding finding = finding_for(call, CG_FREE_WHILE_REGISTERED, block->start, block);
    finding.stopped = block->space == CG_SPACE_HEAP;
    if (finding.stopped)
        cg_asan_find(block->start, &finding.buffer);
    cg_finding_relate(&finding, (struct cg_related){.role = CG_ROLE_REGISTERED,
                                                    .entry = "cuMemHostRegister",
                                                    .site = registered->block.allocated});
    cg_report(&finding);
}

/* Another library may have registered the range for itself, and be watching for its end. */
void cg_release_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes) {
    const struct cg_cuda_block *registered =
        is_runtime_ending ? NULL : cg_registered_block_in(start, bytes);
    if (registered && registered->state == CG_CUDA_LIVE &&
        cg_library_of(registered->block.allocated) == cg_library_of(cg_call_stack(call)))
        report_registered(
            call, &(struct cg_block){.start = start, .size = bytes, .space = CG_SPACE_MAPPING},
            registered);
}

bool cg_release_admit_host_block(const struct cg_call *call, const struct cg_block *block) {

    for (uintptr_t at = block->start; !is_runtime_ending && at < cg_block_end(block);) {
        const struct cg_cuda_block *registered =
            cg_registered_block_in(at, cg_block_end(block) - at);
        if (!registered)
            break;
        at = cg_max(cg_block_end(&registered->block), at + 1);
        /* Communication libraries register whole pages round a buffer, and watch for its release.
         */
        bool is_rounded =
            registered->base < block->start ||
            (at > cg_block_end(block) && at == cg_align_up(cg_block_end(block), cg_page_size()));
        if (registered->state != CG_CUDA_LIVE || is_rounded)
            continue;

        report_registered(call, block, registered);
        return false;
    }

    return true;
}

bool cg_release_admit_foreign(const struct cg_call *call, uintptr_t address) {
    const struct cg_caller *caller = &call->caller;
    struct cg_place place;
    if (cg_resolve_quickly(address, &place) && place.record) {
        report_wrong_function(call, address, &place.block, releaser_of(place.record->kind));
        return false;
    }
    if (cg_asan_is_present())
        return true; /* it judges the rest */
                     /* Another allocator may serve blocks from a static arena. */
    struct cg_module module;
    if (!cg_run.malloc_owner && cg_module_of(address, &module) && cg_resolve(address, &place)) {
        report_wrong_function(call, address, &place.block, NULL);
        return false;
    }
    const struct cg_thread *self = cg_this_thread;
    if (!self || caller->sp < self->stack_low || address < caller->sp ||
        address >= self->stack_high)
        return true;
    report_wrong_function(call, address,
                          &(struct cg_block){.start = address, .space = CG_SPACE_STACK}, NULL);
    return false;
}

/* A kernel need not use its arguments, so alone this is only a suspicion. */
static void suspect_launch(const struct cg_call *call, const struct cg_launch *launch,
                           const struct cg_cuda_block *record) {
    struct cg_finding note = cg_finding_at(call, CG_KERNEL_GIVEN_FREED);
    note.strength = CG_SUSPECTED;
    note.buffer = record->block;
    note.detail = launch->kernel;
    cg_report(&note);
}

void cg_release_suspect_launch(const struct cg_call *call, const struct cg_launch *launch) {
    struct cg_cuda_block *record = cg_cuda_block_at(launch->strays.freed);
    if (!record || record->given_after_free.site == call->site)
        return;
    record->given_after_free = (struct cg_given_launch){call->entry, launch->kernel, call->site, 1};
    suspect_launch(call, launch, record);
}

/* Libraries leave stale words in padding and unused members, so only the user's launches count. */
void cg_release_suspect_member(const struct cg_call *call, const struct cg_launch *launch) {
    if (!cg_sample(CG_SAMPLE_FREED_MEMBER, call->site, 0) || !cg_call_site_is_users(call->site))
        return;
    const struct cg_cuda_block *record = cg_cuda_block_at(launch->freed_member);
    if (record && record->block.is_freed && cg_call_site_is_users(record->block.allocated) &&
        (record->state != CG_CUDA_GONE || cg_is_still_gone(record, launch->freed_member)))
        suspect_launch(call, launch, record);
}
