#include "check/fault/failure.h"

#include "model/census.h"
#include "model/services.h"
#include "report/report.h"
#include "report/summary.h"

enum {
    ERROR_NOT_INITIALISED = 3,
    ERROR_SHUTTING_DOWN = 4,
    ERROR_NO_CONTEXT = 201,
    ERROR_CONTEXT_DESTROYED = 709
};

/* The runtime tries a call first, and sets its context up only if the driver asks for one. */
bool cg_error_is_about_the_call(int error) {
    return !cg_error_is_sticky(error) && error != ERROR_NOT_INITIALISED &&
           error != ERROR_SHUTTING_DOWN && error != ERROR_NO_CONTEXT &&
           error != ERROR_CONTEXT_DESTROYED;
}

void cg_failure_note(const struct cg_call *call, int error, size_t bytes, enum cg_space space) {
    if (!cg_error_is_about_the_call(error))
        return;
    bool is_negative = space && bytes > PTRDIFF_MAX;
    struct cg_finding note =
        cg_failure_at(call, is_negative ? CG_NEGATIVE_SIZE : CG_CALL_FAILED, error);
    note.strength = CG_SUSPECTED;
    note.access.bytes = bytes;
    if (space && !is_negative && error == CG_ERROR_OUT_OF_MEMORY)
        cg_census_explain(&note, space);
    cg_report(&note);
}

void cg_failure_of_malloc(size_t bytes, cg_site site) {
    if (!cg_run.uses_cuda || bytes > PTRDIFF_MAX)
        return;
    const struct cg_call call = {.entry = "malloc", .site = site};
    struct cg_finding note = cg_finding_at(&call, CG_CALL_FAILED);
    note.strength = CG_REMARK;
    note.access.bytes = bytes;
    cg_census_explain(&note, CG_SPACE_HEAP);
    cg_report(&note);
}

/* These limits hold on every GPU. An empty launch is left out: it is how many programs handle no
 * elements. */
static bool is_impossible(const unsigned grid[3], const unsigned threads[3]) {
    return threads[0] > 1024 || threads[1] > 1024 || threads[2] > 64 ||
           threads[0] * threads[1] * threads[2] > 1024 || grid[0] > INT32_MAX ||
           grid[1] > UINT16_MAX || grid[2] > UINT16_MAX;
}

void cg_failure_of_launch(const struct cg_call *call, int error, const unsigned grid[3],
                          const unsigned threads[3]) {
    if (error != CG_ERROR_INVALID_VALUE || !is_impossible(grid, threads)) {
        cg_failure_note(call, error, 0, CG_SPACE_UNKNOWN);
        return;
    }
    struct cg_finding finding = cg_failure_at(call, CG_IMPOSSIBLE_LAUNCH, error);
    finding.strength = CG_SUSPECTED; /* an autotuner finds the limit by trying */
    for (int axis = 0; axis < 3; axis++) {
        finding.grid[axis] = grid[axis];
        finding.threads[axis] = threads[axis];
    }
    cg_report(&finding);
}
