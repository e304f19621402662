#include "asan/restart.h"

#include "asan/asan.h"
#include "base/loader.h"
#include "base/module.h"
#include "base/os.h"
#include "base/text.h"
#include "report/output.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Holds LD_PRELOAD as it was, and marks the second start. */
#define RESTARTED "CUGUARD_RESTARTED"
#define NEEDED_OPTIONS "protect_shadow_gap=0:print_suppressions=0"

static const char *environment_or_empty(const char *name) {
    const char *value = cg_environment(name);
    return value ? value : "";
}

/* Children that were not built with ASan must not inherit its runtime. */
static void restore_environment(void) {
    const char *preload = cg_environment(RESTARTED);
    if (preload[0])
        setenv("LD_PRELOAD", preload, 1);
    else
        unsetenv("LD_PRELOAD");
    unsetenv(RESTARTED);
}

static const char *runtime_behind_cuguard(void) {
    struct cg_module runtime;
    void *later = cg_real_dlsym(RTLD_NEXT, "__asan_init");
    if (!later)
        dlerror();
    return later && cg_module_of((uintptr_t)later, &runtime) ? runtime.path : NULL;
}

static bool prepend(const char *variable, const char *words) {
    char *value = NULL;
    const char *old = environment_or_empty(variable);
    bool is_set = asprintf(&value, "%s%s%s", words, old[0] ? ":" : "", old) >= 0 &&
                  setenv(variable, value, 1) == 0;
    free(value);
    return is_set;
}

void cg_asan_restart_if_needed(char **arguments) {
    if (!cg_asan_is_present() || getauxval(AT_SECURE))
        return;
    if (cg_environment(RESTARTED)) {
        restore_environment();
        return;
    }
    const char *runtime = runtime_behind_cuguard();
    if (!runtime && strstr(environment_or_empty("ASAN_OPTIONS"), "protect_shadow_gap"))
        return;

    struct cg_module program;
    if (cg_module_of(getauxval(AT_ENTRY), &program) &&
        setenv(RESTARTED, environment_or_empty("LD_PRELOAD"), 1) == 0) {
        if (prepend("ASAN_OPTIONS", NEEDED_OPTIONS) && (!runtime || prepend("LD_PRELOAD", runtime)))
            execv(program.path, arguments);
        restore_environment();
    }
    cg_output_line(
        "WARNING: cannot restart under AddressSanitizer (%s). Set ASAN_OPTIONS=" NEEDED_OPTIONS ".",
        strerrordesc_np(errno));
}
