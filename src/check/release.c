#include "check/release.h"

#include "asan/asan.h"
#include "base/module.h"
#include "base/os.h"
#include "base/thread.h"
#include "check/cuda_guards.h"
#include "check/damage.h"
#include "check/declared.h"
#include "check/failure.h"
#include "check/fault.h"
#include "check/flight.h"
#include "check/leak.h"
#include "check/leak_owner.h"
#include "check/lifetime.h"
#include "check/resolve.h"
#include "check/services.h"
#include "check/watch.h"
#include "report/report.h"
#include "report/summary.h"

static atomic_bool is_runtime_ending;

void cg_release_runtime_is_ending(void) {
    is_runtime_ending = true;
    cg_flights_review(&(struct cg_call){0});
    cg_flights_drop_all();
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

/* Kernels must have finished before the guards say anything final. True if they have. */
static bool wait_as_free_does(const struct cg_call *call, struct cg_cuda_block *record) {
    uint64_t began = cg_moment_now();
    int error = cg_services->wait_for_context(record->owner);
    if (cg_error_is_sticky(error))
        cg_fault_seen(call, error, false);
    if (error)
        return false;
    cg_order_context_done(cg_context_of(record->owner), began);
    cg_flights_retire(NULL);
    return true;
}

static enum cg_release_outcome release_live(const struct cg_call *call, struct cg_release *release,
                                            struct cg_cuda_block *record) {
    cg_leaks_released(&record->block);
    if (record->kind != CG_CUDA_REGISTERED)
        cg_watch_drop_within(call, record->block.start, record->block.size);
    cg_flights_release(call, record->block.start, record->block.size, true);
    bool is_blocking = release->releaser != CG_RELEASER_ASYNC;
    bool should_hold = is_blocking && cg_quarantine_accepts(record);
    bool holds = should_hold && release->may_hold;
    if (is_blocking)
        cg_flights_review(call);
    bool has_waited = is_blocking && record->block.back_guard_bytes &&
                      (holds || cg_damage_kernel_may_have_run(record)) &&
                      wait_as_free_does(call, record);
    if (is_blocking || record->block.front_guard_bytes)
        cg_cuda_guards_check(call, record);
    if (holds && has_waited) {
        record->block.freed = cg_call_stack(call);
        cg_quarantine_add(call, record);
        return CG_RELEASE_HELD;
    }

    if (should_hold)
        cg_count(CG_COUNT_UNHELD_BLOCKS);

    /* Gone before the driver is told, which may hand the address to another thread at once. */
    release->was_live = true;
    release->address = record->base;
    cg_lifetime_unpoison(record);
    release->block = *record;
    record->block.freed = cg_call_stack(call);
    cg_cuda_block_settle(record, CG_CUDA_GONE);
    return CG_RELEASE_FORWARD;
}

enum cg_release_outcome cg_release_begin(const struct cg_call *call, struct cg_release *release) {
    release->was_live = false;
    struct cg_cuda_block *record = record_for(release);
    if (record && releases(release->releaser, record->kind) &&
        cg_cuda_block_claim(record, release->address))
        return release_live(call, release, record);

    /* The driver is the judge, except where padding or the quarantine hide the truth from it. */
    if (!record || record->state == CG_CUDA_GONE || !record->block.front_guard_bytes)
        return CG_RELEASE_FORWARD;
    report_misuse(call, release, record);
    return CG_RELEASE_REFUSED;
}

static void explain_refusal(const struct cg_call *call, const struct cg_release *release,
                            int error) {
    const struct cg_cuda_block *record = record_for(release);
    struct cg_place place;
    cg_resolve(release->address, &place);
    const struct cg_block block = place.block;
    bool is_host_memory = cg_place_is_ordinary_host_memory(&place);
    if (record && release->releaser != CG_RELEASER_UNREGISTER
            ? !is_host_memory
            : record && record->kind == CG_CUDA_REGISTERED)
        report_misuse(call, release, record);
    else if (release->releaser == CG_RELEASER_UNREGISTER)
        cg_failure_note(call, error, 0); /* a common way to ask */
    else if (block.is_freed || !is_host_memory)
        cg_release_report_misfit(call, release->address, &block);
    else
        report_wrong_function(call, release->address, &block,
                              block.space == CG_SPACE_HEAP ? "free or delete" : NULL);
}

void cg_release_failed(const struct cg_call *call, struct cg_release *release, int error) {
    enum {
        ERROR_NOT_REGISTERED = 713
    };
    if (release->was_live)
        cg_cuda_block_add(&release->block);
    if (!release->was_live && (error == CG_ERROR_INVALID_VALUE || error == ERROR_NOT_REGISTERED))
        explain_refusal(call, release, error);
    else
        cg_failure_note(call, error, 0);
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
        cg_leak_library_of(registered->block.allocated) == cg_leak_library_of(cg_call_stack(call)))
        report_registered(
            call, &(struct cg_block){.start = start, .size = bytes, .space = CG_SPACE_MAPPING},
            registered);
}

bool cg_release_admit_host_block(const struct cg_call *call, const struct cg_block *block) {
    cg_watch_drop_within(call, block->start, block->size);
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
    cg_flights_release(call, block->start, block->size, false);
    return true;
}

bool cg_release_admit_foreign(uintptr_t address, const struct cg_caller *caller) {
    const struct cg_call call = {.entry = "free", .caller = *caller};
    struct cg_place place;
    if (cg_resolve_quickly(address, &place) && place.record) {
        report_wrong_function(&call, address, &place.block, releaser_of(place.record->kind));
        return false;
    }
    if (cg_asan_is_present()) {
        if (!cg_declared_any() && !cg_flights_any() && !cg_registered_block_in(0, SIZE_MAX))
            return true;
        const struct cg_block block = {
            .start = address, .size = cg_asan_block_size(address), .space = CG_SPACE_HEAP};
        return cg_release_admit_host_block(&call, &block);
    }
    /* Another allocator may serve blocks from a static arena. */
    struct cg_module module;
    if (!cg_run.malloc_owner && cg_module_of(address, &module) && cg_resolve(address, &place)) {
        report_wrong_function(&call, address, &place.block, NULL);
        return false;
    }
    const struct cg_thread *self = cg_this_thread;
    if (!self || caller->sp < self->stack_low || address < caller->sp ||
        address >= self->stack_high)
        return true;
    report_wrong_function(&call, address,
                          &(struct cg_block){.start = address, .space = CG_SPACE_STACK}, NULL);
    return false;
}
