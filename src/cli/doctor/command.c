#include "cli/doctor/command.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/remark.h"
#include "cli/support.h"
#include "os/search_path.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define TIMEOUT_FLAG "--timeout="

enum {
    LONGEST_TIMEOUT_SECONDS = 3600
};

static int print_help(void) {
    printf("Usage: cuguard doctor [" TIMEOUT_FLAG "SECONDS] [PROGRAM]\n"
           "Says what will and will not be checked here, and what to change; then tests cuguard.\n"
           "PROGRAM is read, and never run. Each question to the driver gets SECONDS (%d).\n"
           "The status is 0 if cuguard works, and 1 if not.\n",
           cg_errand_limit_seconds);
    return EXIT_SUCCESS;
}

static int read_seconds(const char *text) {
    char *end;
    long seconds = strtol(text, &end, 10);
    if (*end || seconds < 1 || seconds > LONGEST_TIMEOUT_SECONDS)
        cg_fail(CG_STATUS_USAGE, "--timeout takes 1 to %d seconds, not '%s'",
                LONGEST_TIMEOUT_SECONDS, text);
    return (int)seconds;
}

static const char *find_program(const char *name) {
    static char path[PATH_MAX];
    struct stat status;
    bool is_in_path =
        !strchr(name, '/') && cg_find_program(name, path, sizeof path) && *path == '/';
    if (!is_in_path &&
        !(realpath(name, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode)))
        cg_fail(CG_STATUS_NOT_FOUND, "cannot examine %s: there is no such program", name);
    return path;
}

static int conclude(bool is_simulated) {
    unsigned problems = cg_remark_count(CG_PROBLEM);
    if (problems)
        printf("\ncuguard will not work as things are: %u problem%s above.\n", problems,
               problems == 1 ? "" : "s");
    else
        printf("\ncuguard works%s.%s\n", is_simulated ? " on the simulator; no GPU was tested" : "",
               cg_remark_count(CG_WARNING) ? " The warnings say what could be better." : "");
    return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cg_doctor_command(char **arguments) {
    for (; *arguments && (*arguments)[0] == '-'; arguments++) {
        if (strcmp(*arguments, "--") == 0) {
            arguments++;
            break;
        }
        if (strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0)
            return print_help();
        if (!cg_starts_with(*arguments, TIMEOUT_FLAG))
            cg_fail(CG_STATUS_USAGE, "unknown option '%s'. Try: cuguard doctor --help", *arguments);
        cg_errand_limit_seconds = read_seconds(*arguments + strlen(TIMEOUT_FLAG));
    }
    const char *program = *arguments ? find_program(*arguments) : NULL;

    cg_remark_heading("Installation");
    if (!cg_doctor_installation())
        return conclude(false);
    cg_remark_heading("GPU");
    bool has_gpu = cg_doctor_driver();
    if (!program)
        cg_doctor_runtime(NULL);
    cg_doctor_holders();

    cg_remark_heading("Environment");
    cg_doctor_settings();
    if (program) {
        cg_remark_heading(program);
        cg_doctor_program(program, has_gpu);
    } else {
        cg_doctor_any_program();
    }

    cg_remark_heading(has_gpu ? "Self-test, on the GPU" : "Self-test, on the simulator");
    cg_doctor_self_test(!has_gpu);
    return conclude(!has_gpu);
}
