#include "cli/commands.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/remark.h"
#include "cli/support.h"
#include "os/search_path.h"
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LONGEST_TIMEOUT_SECONDS = 3600
};

static int print_help(void) {
    printf("Usage: cuguard doctor [--timeout=SECONDS] [PROGRAM]\n"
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

int cg_doctor_command(int count, char **words) {
    static const struct option options[] = {
        {"timeout", required_argument, NULL, 't'}, {"help", no_argument, NULL, 'h'}, {0}};
    static char name[] = "cuguard doctor"; /* for getopt's complaints */
    words[0] = name;
    for (int option; (option = getopt_long(count, words, "+h", options, NULL)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option != 't')
            cg_fail(CG_STATUS_USAGE, "see `cuguard doctor --help`.");
        cg_errand_limit_seconds = read_seconds(optarg);
    }
    const char *program = words[optind] ? find_program(words[optind]) : NULL;

    cg_remark_heading("Installation");
    if (!cg_doctor_installation())
        return cg_remark_verdict(false);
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
    return cg_remark_verdict(!has_gpu);
}
