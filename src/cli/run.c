#include "cli/run.h"

#include "base/options.h"
#include "cli/environment.h"
#include "cli/flags.h"
#include "cli/program.h"
#include "cli/support.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HELP_BYTES = 16 * 1024
};

static int finish_output(void) {
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_help(void) {
    char buffer[HELP_BYTES];
    struct cg_text options = cg_text_in(buffer, sizeof buffer);
    cg_options_help_as_flags(&options);
    printf("Usage: cuguard [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
           "Runs a CUDA program, and stops a bad copy before it happens.\n"
           "\n"
           "  --simulate\n"
           "      run without a GPU; the program must be linked with -cudart shared\n"
           "  --version\n"
           "      print the version\n"
           "%s\n"
           "A program linked with -lcuguard takes the same options from its environment:\n"
           "  " CG_OPTIONS_VARIABLE "=halt_on_error=0:log_json=run.jsonl ./app\n",
           buffer);
    return finish_output();
}

static void check_program(const char *name, bool simulate) {
    struct cg_program program = cg_program_inspect(name);
    if (simulate && program.has_static_runtime)
        cg_fail(CG_STATUS_USAGE,
                "cannot simulate %s: it holds nvcc's static CUDA runtime, which needs a real "
                "driver. Link it with -cudart shared.",
                name);
    if (program.is_static)
        cg_warn("%s is statically linked, so cuguard cannot be loaded into it: nothing will be "
                "checked. Link it dynamically.",
                name);
    else if (program.is_privileged)
        cg_warn("%s is set-uid, set-gid or has capabilities, so the loader will not preload "
                "cuguard: nothing will be checked. Run a plain copy of it.",
                name);
}

int cg_run_command(char **arguments) {
    struct cg_flags flags = cg_flags_read(arguments);
    if (flags.wants_help)
        return print_help();
    if (flags.wants_version) {
        puts("cuguard " CG_VERSION);
        return finish_output();
    }
    const char *name = flags.command[0];
    if (!name)
        cg_fail(CG_STATUS_USAGE, "no program to run. Try: cuguard -- ./app, or cuguard --help");

    cg_environment_add_options(flags.options);
    check_program(name, flags.simulate);
    cg_environment_preload();
    if (flags.simulate)
        cg_environment_simulate();
    execvp(name, flags.command);
    int error = errno;
    cg_fail(error == ENOENT ? CG_STATUS_NOT_FOUND : CG_STATUS_CANNOT_RUN, "cannot run %s: %s", name,
            error == ENOENT && !strchr(name, '/') ? "command not found" : strerror(error));
}
