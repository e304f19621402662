#include "cli/commands.h"

#include "base/options.h"
#include "cli/environment.h"
#include "cli/flags.h"
#include "cli/pinpoint.h"
#include "cli/program.h"
#include "cli/supervise.h"
#include "cli/support.h"
#include "cli/verdict.h"
#include "trap/means.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_BYTES = 16 * 1024
};

static int finish_output(void) {
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_help(void) {
    char buffer[HELP_BYTES];
    struct cg_text options = cg_text_in(buffer, sizeof buffer);
    cg_options_help(&options, true);
    printf(
        "Usage: cuguard [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
        "   or: cuguard report [--format text|sarif|junit|html] LOG...\n"
        "   or: cuguard doctor [PROGRAM]\n"
        "Runs a CUDA program, and stops a bad copy before it happens. `report` merges the\n"
        "logs of many processes; `doctor` says what will and will not be checked here.\n"
        "\n"
        "  --pinpoint\n"
        "      if damage is found without its store, run the program again to stop at that line\n"
        "  --simulate\n"
        "      run without a GPU; the program must be linked with -cudart shared\n"
        "  --version\n"
        "      print the version\n"
        "%s\n"
        "In compute-sanitizer's place, as under ctest -T memcheck:\n"
        "  --tool memcheck, --leak-check full|no, --error-exitcode N, --target-processes all\n"
        "\n"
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

/* CTest reads the whole file, and leaves that of its last run in place. */
static void empty_log(const char *path) {
    FILE *log = fopen(path, "w");
    if (!log)
        cg_fail(CG_STATUS_USAGE, "cannot write the log %s: %s", path, strerror(errno));
    fclose(log);
}

static _Noreturn void run_unsupervised(const struct cg_flags *flags) {
    if (flags->pinpoint)
        cg_warn("--pinpoint cannot run the program twice here. Use --pinpoint-site, with the value "
                "that a finding gives.");
    cg_become(flags->command);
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

    const char *mistake = cg_flags_load_options();
    if (mistake)
        cg_fail(CG_STATUS_USAGE, "%s", mistake);
    if (flags.ctest_log)
        empty_log(flags.ctest_log);
    check_program(name, flags.simulate);
    cg_environment_preload();
    if (flags.simulate)
        cg_environment_simulate();
    if (cg_is_traced())
        run_unsupervised(&flags); /* a debugger follows exec, but not fork */
    const struct cg_input input = flags.pinpoint ? cg_input_mark() : (struct cg_input){0};
    struct cg_channel channel = cg_channel_open();
    if (channel.descriptor < 0) {
        cg_warn("cannot open a socket, so the exit status is the program's alone.");
        run_unsupervised(&flags);
    }
    cg_environment_append(CG_LAUNCHERS_VARIABLE, channel.key);
    int status = flags.pinpoint ? cg_supervise_to_pinpoint(flags.command, &channel, &input)
                                : cg_supervise(flags.command, &channel, false);
    return cg_verdict(&channel, name, status);
}
