/* Finds cuguard's files, and runs a correct and a faulty program as a user would. */
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/probe/answers.h"
#include "cli/doctor/remark.h"
#include "cli/support.h"
#include "cuguard.h"
#include "os/install.h"
#include "os/module.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define PROBE "cuguard-probe"

static char probe[PATH_MAX];

static bool is_installed(enum cg_installed_file file, char path[PATH_MAX]) {
    if (cg_installed_path(file, path, PATH_MAX))
        return true;
    cg_remark(CG_PROBLEM, "%s is missing. Install cuguard again.", *path ? path : "A file");
    return false;
}

bool cg_doctor_installation(void) {
    char library[PATH_MAX], helper[PATH_MAX];
    if (!is_installed(CG_FILE_LIBRARY, library) || !is_installed(CG_FILE_HELPER, helper) ||
        !is_installed(CG_FILE_PROBE, probe))
        return false;
    cg_remark(CG_FINE, "cuguard " CG_VERSION ", with %s.", library);
    return true;
}

static void run_copy(struct cg_errand *errand, bool simulate, const char *copy) {
    cg_errand_run(errand, (const char *[]){cg_executable_path(), simulate ? "--simulate" : "--",
                                           probe, copy, NULL});
}

static void describe_stop(const char *report) {
    const char *line = strstr(report, CG_ANSWER_LINE), *offset = strstr(report, PROBE "+0x");
    char *place =
        cg_formatted("copy.c:%ld", line ? strtol(line + strlen(CG_ANSWER_LINE), NULL, 10) : -1);
    if (strstr(report, place)) {
        cg_remark(CG_FINE, "A copy that is too long was stopped, at its line (%s).", place);
    } else if (offset) {
        cg_remark(CG_FINE, "A copy that is too long was stopped, at its offset (%.*s).",
                  (int)strcspn(offset, " )\n"), offset);
        cg_remark(CG_NOTE, "No line was given: " PROBE " is stripped, or cuguard-debuginfo cannot "
                           "run.");
    } else {
        cg_remark(CG_PROBLEM, "A copy that is too long was stopped, but not at %s.", place);
        cg_remark_quote(report);
    }
    free(place);
}

void cg_doctor_self_test(bool simulate) {
    struct cg_errand errand;
    run_copy(&errand, simulate, "correct-copy");
    if (errand.status != 0) {
        cg_remark(CG_PROBLEM, "A correct copy did not pass: the test %s.", errand.ending);
        cg_remark_quote(errand.output);
        return;
    }
    cg_remark(CG_FINE, "A correct copy passed, and its bytes arrived.");

    run_copy(&errand, simulate, "long-copy");
    if (errand.status == CUGUARD_EXIT_FINDING && strstr(errand.output, "transfer-overrun") &&
        !strstr(errand.output, CG_ANSWER_RETURNED)) {
        describe_stop(errand.output);
    } else {
        cg_remark(CG_PROBLEM, "A copy that is too long was not stopped: the test %s.",
                  errand.ending);
        cg_remark_quote(errand.output);
    }
}
