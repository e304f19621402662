#include "runner.h"

#include "emulator.h"
#include <stdio.h>
#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 120
};

static int reported;

/* Each test is a case of its own, so that its result bears its name and CK_RUN_CASE selects it. */
Suite *suite_of(const char *name, const TTest **tests) {
    Suite *suite = suite_create(name);
    for (; *tests; tests++) {
        const char *reason = reason_to_skip((*tests)->name);
        if (reason) {
            printf("ok %d - %s # SKIP %s\n", ++reported, (*tests)->name, reason);
            continue;
        }
        TCase *single = tcase_create((*tests)->name);
        tcase_set_timeout(single, TIMEOUT_SECONDS);
        tcase_add_test(single, *tests);
        suite_add_tcase(suite, single);
    }
    fflush(stdout); /* or each test's process would write it again */
    return suite;
}

uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    uint64_t mixed = (*state ^ *state >> 32) * 0xd6e8feb86659fd93ULL;
    return mixed ^ mixed >> 32;
}

/* Check's own TAP output has no way to skip a test. */
static void report_as_tap(SRunner *runner) {
    TestResult **results = srunner_results(runner);
    for (int i = 0; i < srunner_ntests_run(runner); i++) {
        TestResult *result = results[i];
        if (tr_rtype(result) == CK_PASS)
            printf("ok %d - %s\n", ++reported, tr_tcname(result));
        else
            printf("not ok %d - %s: %s:%d: %s\n", ++reported, tr_tcname(result), tr_lfile(result),
                   tr_lno(result), tr_msg(result));
    }
    printf("1..%d\n", reported);
    free(results);
}

int main(void) {
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_SILENT);
    report_as_tap(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
