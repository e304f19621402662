/* What a program inherits: variables and resource limits. */
#include "base/options.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/remark.h"
#include "cli/flags.h"
#include "cli/support.h"
#include "trap/watchpoints.h"
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define SHADOW_GAP "protect_shadow_gap="

enum {
    USUAL_STACK_KIB = 8192
};

static const char *value_if_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

/* The folders of a path with a pattern are not known until the program runs. */
static void check_log(const char *key, const char *path) {
    if (!*path || strchr(path, '%') || access(path, W_OK) == 0)
        return;
    char *folder = cg_formatted("%.*s.", (int)(cg_base_name(path) - path), path);
    if (access(path, F_OK) == 0 || access(folder, W_OK) != 0)
        cg_remark(CG_WARNING, "%s names %s, which cannot be written.", key, path);
    free(folder);
}

static void check_options(void) {
    const char *given = value_if_set(CG_OPTIONS_VARIABLE), *mistake = cg_flags_load_options();
    if (mistake) {
        cg_remark(CG_PROBLEM, "No program will start with this setting. %s", mistake);
        return;
    }
    cg_remark(CG_FINE, CG_OPTIONS_VARIABLE " is %s.", given ? given : "not set");
    check_log("log_json", cg_options.log_json);
    check_log("log_file", cg_options.log_file);
    if (*cg_options.suppressions && access(cg_options.suppressions, R_OK) != 0)
        cg_remark(CG_PROBLEM, "suppressions names %s, which cannot be read.",
                  cg_options.suppressions);
    if (cg_options.exitcode == 0)
        cg_remark(CG_WARNING, "With exitcode=0, a run with a finding looks like a success.");
}

static void check_attached_tools(void) {
    static const struct {
        const char *variable, *meaning;
    } hooks[] = {
        {"LD_PRELOAD", "cuguard keeps these, and is loaded after them."},
        {"LD_AUDIT", "It can rebind the calls that cuguard intercepts."},
        {"CUDA_INJECTION64_PATH", "The driver loads this profiler or checker into every program."},
        {"NVTX_INJECTION64_PATH", "A profiler collects NVTX ranges."},
        {"NV_SANITIZER_INJECTION_PORT_BASE", "compute-sanitizer is attached."},
        {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "Nsight Compute is attached."},
        {"NSYS_PROFILING_SESSION_ID", "Nsight Systems is attached."},
        {"CUDA_MPS_PIPE_DIRECTORY", "Under MPS, another client's fault can fail your calls."},
    };
    bool is_attached = false;
    for (size_t i = 0; i < CG_COUNT(hooks); i++) {
        const char *value = value_if_set(hooks[i].variable);
        if (value)
            cg_remark(CG_NOTE, "%s is %s. %s", hooks[i].variable, value, hooks[i].meaning);
        is_attached |= value != NULL;
    }
    if (access("/etc/ld.so.preload", F_OK) == 0)
        cg_remark(CG_NOTE, "/etc/ld.so.preload adds its libraries to every program.");
    else if (!is_attached)
        cg_remark(CG_FINE, "No other tool is attached.");

    const char *blocking = value_if_set("CUDA_LAUNCH_BLOCKING");
    if (blocking && strcmp(blocking, "1") == 0)
        cg_remark(CG_WARNING, "CUDA_LAUNCH_BLOCKING=1 waits for each kernel, which can hide a "
                              "missing wait. Unset it to look for races.");
}

/* False if there is no limit. */
static bool limit_in_kib(int resource, unsigned long *kib) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return false;
    *kib = limit.rlim_cur / CG_KIB;
    return true;
}

static void check_limits(void) {
    unsigned long kib;
    if (limit_in_kib(RLIMIT_MEMLOCK, &kib))
        cg_remark(CG_NOTE,
                  "Locked memory is limited to %lu KiB. If mlock or RDMA (MPI, NCCL) fails, use "
                  "`ulimit -l unlimited`.",
                  kib);
    else
        cg_remark(CG_FINE, "Locked memory is unlimited.");

    if (!limit_in_kib(RLIMIT_STACK, &kib))
        cg_remark(CG_NOTE, "The stack is unlimited, so endless recursion uses up memory before it "
                           "can be reported, and new threads get glibc's small default.");
    else if (kib < USUAL_STACK_KIB)
        cg_remark(CG_WARNING,
                  "The stack is limited to %lu KiB, which large local arrays will exhaust. The "
                  "usual is `ulimit -s %d`.",
                  kib, USUAL_STACK_KIB);
    else
        cg_remark(CG_FINE, "The stack is limited to %lu KiB.", kib);

    if (limit_in_kib(RLIMIT_AS, &kib))
        cg_remark(CG_WARNING,
                  "Address space is limited to %lu KiB. CUDA and AddressSanitizer reserve far more "
                  "than they use: use `ulimit -v unlimited`.",
                  kib);
}

static void check_traps(void) {
    if (cg_options.traps == CG_TRAPS_OFF) {
        cg_remark(CG_NOTE,
                  "Traps are off, so a stray store is found only later, and a load never.");
        return;
    }
    const char *obstacle =
        cg_options.traps == CG_TRAPS_ALL ? cg_watchpoints_open() : "traps=pages is set";
    cg_watchpoints_close();
    if (obstacle)
        cg_remark(CG_NOTE,
                  "Traps use protected pages, but no watchpoints: %s. More findings will need "
                  "--pinpoint to get their line.",
                  obstacle);
    else
        cg_remark(CG_FINE, "Traps use protected pages and watchpoints.");
}

void cg_doctor_settings(void) {
    check_options();
    check_traps();
    check_attached_tools();
    check_limits();
}

static bool protects_shadow_gap(void) {
    const char *last = NULL;
    for (const char *rest = getenv("ASAN_OPTIONS"); rest && (rest = strstr(rest, SHADOW_GAP));)
        last = rest += strlen(SHADOW_GAP);
    return last && (*last == '1' || cg_starts_with(last, "true") || cg_starts_with(last, "yes"));
}

void cg_doctor_asan_options(bool is_in_use) {
    if (protects_shadow_gap())
        cg_remark(is_in_use ? CG_PROBLEM : CG_WARNING,
                  "ASAN_OPTIONS turns protect_shadow_gap on, so CUDA cannot start under "
                  "AddressSanitizer. Take it out: cuguard turns it off by itself.");
    else if (is_in_use)
        cg_remark(CG_FINE, "ASAN_OPTIONS needs no change: cuguard adds " SHADOW_GAP "0 for CUDA.");
}
