/* The functions of cuguard.h. */
#include "base/intern.h"
#include "canary/locals.h"
#include "cuguard.h"
#include "events/events.h"
#include "model/names.h"
#include "model/resolve.h"
#include "report/label.h"
#include "report/ledger.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/suppress/suppress.h"
#include <errno.h>

enum {
    SITE_FRAMES = 16,
    OWN_GUARD_BYTES = 64
};

#define THIS_CALL                                                                                  \
    (&(struct cg_call){                                                                            \
        .entry = __func__, .site = cg_site_of(&CG_CALLER(), SITE_FRAMES), .caller = CG_CALLER()})

static int as_status(int error) {
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static bool name_block(const void *start, const char *name, cg_site site) {
    const struct cg_block home = cg_block_at((uintptr_t)start);
    const struct cg_block block = cg_tensor_or((uintptr_t)start, &home);
    bool is_block = block.allocated && block.start == (uintptr_t)start && !block.is_freed;
    if (is_block)
        cg_name_block(&block, name, site);
    return is_block;
}

/* An allocator that is neither ours nor ASan's gives no guard, so the buffer brings its own. */
static bool needs_own_guard(void) {
    return cg_run.malloc_owner && !cg_run.has_asan;
}

void *cuguard_malloc(const char *name, size_t bytes) {
    const struct cg_call *call = THIS_CALL;
    bool has_own_guard = needs_own_guard() && bytes && bytes < PTRDIFF_MAX;
    /* A size of 0 means what it does to malloc. */
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
    void *buffer = malloc(bytes + (has_own_guard ? OWN_GUARD_BYTES : 0));
    const struct cg_block block = {.start = (uintptr_t)buffer,
                                   .size = bytes,
                                   .space = CG_SPACE_HEAP,
                                   .back_guard_bytes = OWN_GUARD_BYTES,
                                   .name = cg_intern(name)};
    if (buffer && has_own_guard)
        cg_event_declared(call, block);
    else if (buffer)
        name_block((void *)block.start, name, call->site);
    return buffer;
}

void cuguard_free(void *buffer) {
    if (needs_own_guard())
        cg_event_undeclared(THIS_CALL, (uintptr_t)buffer, false);
    free(buffer);
}

int cuguard_name(const void *block, const char *name) {
    return as_status(name_block(block, name, 0) ? 0 : ENOENT);
}

static int watch(const struct cg_call *call, const char *name, const void *buffer, size_t bytes,
                 size_t guard_bytes) {
    const struct cg_block block = {.start = (uintptr_t)buffer,
                                   .size = bytes,
                                   .back_guard_bytes = (uint32_t)cg_min(guard_bytes, UINT32_MAX),
                                   .name = cg_intern(name)};
    return as_status(cg_event_declared(call, block));
}

int cuguard_watch(const char *name, const void *buffer, size_t bytes, size_t guard_bytes) {
    return watch(THIS_CALL, name, buffer, bytes, guard_bytes);
}

int cuguard_unwatch(const void *buffer) {
    return as_status(cg_event_undeclared(THIS_CALL, (uintptr_t)buffer, false));
}

int cuguard_pool_alloc(const char *name, const void *buffer, size_t bytes, size_t guard_bytes) {
    return watch(THIS_CALL, name, buffer, bytes, guard_bytes);
}

int cuguard_pool_free(const void *buffer) {
    return buffer ? as_status(cg_event_undeclared(THIS_CALL, (uintptr_t)buffer, true)) : 0;
}

void cuguard_ignore_begin(void) {
    cg_ignore_begin();
}

size_t cuguard_ignore_end(void) {
    return cg_ignore_end();
}

size_t cuguard_check_all(void) {
    struct cg_call *call = THIS_CALL;
    size_t before = cg_ledger_count();
    call->may_call_driver = true;
    cg_event_check_all(call);
    return cg_ledger_count() - before;
}

size_t cuguard_finding_count(void) {
    return cg_ledger_count();
}

int cuguard_get_finding(size_t index, struct cuguard_finding *finding) {
    return finding && cg_ledger_get(index, finding) ? 0 : as_status(EINVAL);
}

void cuguard_set_label(const char *label) {
    cg_label_set(label);
}

void cuguard_keep_going(void) {
    cg_report_keep_going();
}

void *cuguard_local_enter_(void *storage, void *array, size_t bytes, const char *name,
                           const char *type, const char *function) {
    const struct cg_block block = {
        .start = (uintptr_t)array, .size = bytes, .name = name, .type = type, .function = function};
    cg_local_enter(&CG_CALLER(), (uintptr_t)storage, &block);
    return array;
}

void cuguard_local_leave_(void *storage) {
    cg_local_leave(&CG_CALLER(), (uintptr_t)storage);
}
