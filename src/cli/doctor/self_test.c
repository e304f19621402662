/* Finds cuguard's files, and runs a correct and a faulty program as a user would. */
#include "base/install.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/probe/answers.h"
#include "cli/doctor/remark.h"
#include "cli/support.h"
#include "cuguard.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROBE "cuguard-probe"

static bool is_installed(enum cg_installed_file file, char path[PATH_MAX]) {
    path[0] = '\0';
    if (cg_installed_path(file, path, PATH_MAX))
        return true;
    cg_remark(CG_PROBLEM, "%s is missing. Install cuguard again.", *path ? path : "A file");
    return false;
}

char *cg_doctor_installation(void) {
    /* Beside the helper once installed; below it in a build tree. */
    static const char *const places[] = {PROBE, "doctor/" PROBE};
    char library[PATH_MAX], helper[PATH_MAX];
    if (!is_installed(CG_FILE_LIBRARY, library) || !is_installed(CG_FILE_HELPER, helper))
        return NULL;
    int folder_length = (int)(cg_base_name(helper) - helper);
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        char *probe = cg_formatted("%.*s%s", folder_length, helper, places[i]);
        if (access(probe, X_OK) == 0) {
            cg_remark(CG_FINE, "cuguard " CG_VERSION ", with %s.", library);
            return probe;
        }
        free(probe);
    }
    cg_remark(CG_PROBLEM, "%.*s" PROBE " is missing. Install cuguard again.", folder_length,
              helper);
    return NULL;
}

static void run_copy(struct cg_errand *errand, const char *probe, bool simulate, const char *copy) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "cannot find the cuguard command: is /proc mounted?");
    cg_errand_run(errand,
                  (const char *[]){self, simulate ? "--simulate" : "--", probe, copy, NULL});
}

static void describe_stop(const char *report) {
    char *place = cg_formatted("copy.c:%d", cg_number_after(report, CG_ANSWER_LINE));
    if (strstr(report, place)) {
        cg_remark(CG_FINE, "A copy that is too long was stopped, at its line (%s).", place);
    } else if (strstr(report, PROBE "+0x")) {
        const char *offset = strstr(report, PROBE "+0x");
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

void cg_doctor_self_test(const char *probe, bool simulate) {
    struct cg_errand errand;
    run_copy(&errand, probe, simulate, "correct-copy");
    if (errand.status != 0) {
        cg_remark(CG_PROBLEM, "A correct copy did not pass: the test %s.", errand.ending);
        cg_remark_quote(errand.output);
        return;
    }
    cg_remark(CG_FINE, "A correct copy passed, and its bytes arrived.");

    run_copy(&errand, probe, simulate, "long-copy");
    if (errand.status == CUGUARD_EXIT_FINDING && strstr(errand.output, "transfer-overrun") &&
        !cg_line_after(errand.output, CG_ANSWER_RETURNED)) {
        describe_stop(errand.output);
    } else {
        cg_remark(CG_PROBLEM, "A copy that is too long was not stopped: the test %s.",
                  errand.ending);
        cg_remark_quote(errand.output);
    }
}
