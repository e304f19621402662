/* Most of this runs while the loader relocates cuguard. libc is relocated by then but has not
 * started, and ASan is neither: nothing that it intercepts may be called by name. */
#include "asan/asan.h"
#include "asan/callbacks.h"
#include "os/exports.h"
#include "os/module.h"
#include "os/os.h"
#include "report/output/output.h"
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Holds LD_PRELOAD as it was, and marks the second start. */
#define RESTARTED "CUGUARD_RESTARTED"
#define NEEDED_OPTIONS "protect_shadow_gap=0:print_suppressions=0"
/* More than the kernel lets an environment take. */
#define ENVIRONMENT_BYTES (8 * CG_MIB)

/* The count of arguments, as the kernel left it; the arguments and the environment follow. */
extern long
    *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *value_of(const char *name) {
    const char *value = cg_environment(name);
    return value ? value : "";
}

static bool lacks_options(void) {
    return !CG_LIBC(strstr)(value_of("ASAN_OPTIONS"), "protect_shadow_gap");
}

/* Builds the entry in `text`, and returns the room that follows it. */
static char *prepend(char **entry, char *text, const char *name, const char *words) {
    __typeof__(&stpcpy) put = CG_LIBC(stpcpy);
    const char *old = value_of(name);
    char *value = put(put(text, name), "=");
    while (*entry && *entry + (value - text) != old)
        entry++;
    *entry = text;
    return put(put(put(value, words), *old ? ":" : ""), old) + 1;
}

static void restart_if_needed(void) {
    char **arguments = (char **)(__libc_stack_end + 1);
    char **variables = environ = arguments + *__libc_stack_end + 1;
    const struct link_map *late_runtime = cg_next_module_with("__asan_init");
    if (cg_environment(RESTARTED) || !(late_runtime || lacks_options()))
        return;
    char **copy =
        (char **)syscall(SYS_mmap, NULL, 2 * ENVIRONMENT_BYTES, (long)(PROT_READ | PROT_WRITE),
                         (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    if (copy == MAP_FAILED)
        return;
    for (size_t i = 0; variables[i]; i++)
        copy[i] = variables[i];
    char *text = prepend(copy, (char *)copy + ENVIRONMENT_BYTES, RESTARTED, value_of("LD_PRELOAD"));
    text = prepend(copy, text, "ASAN_OPTIONS", NEEDED_OPTIONS);
    if (late_runtime)
        prepend(copy, text, "LD_PRELOAD", late_runtime->l_name);
    syscall(SYS_execve, cg_executable_path(), arguments, copy);
    syscall(SYS_munmap, copy, 2 * ENVIRONMENT_BYTES);
}

/* Children that were not built with ASan must not inherit its runtime. */
static void finish_restart(void) {
    const char *preload = cg_environment(RESTARTED);
    if (preload && preload[0])
        setenv("LD_PRELOAD", preload, 1);
    else if (preload)
        unsetenv("LD_PRELOAD");
    unsetenv(RESTARTED);
    if (cg_asan_is_present() && !getauxval(AT_SECURE) && lacks_options())
        cg_output_line(
            "WARNING: cannot restart under AddressSanitizer. Set ASAN_OPTIONS=" NEEDED_OPTIONS ".");
}

/* A resolver is the only code that runs before every constructor and preinit function. If libc has
 * set `environ`, the library came by dlopen, and it is too late to start again. */
__attribute__((used)) static void (*before_all_code(void))(void) {
    if (cg_asan_is_present() && !environ && __libc_stack_end && !getauxval(AT_SECURE)) {
        restart_if_needed();
        environ = NULL;
    }
    if (cg_asan_is_present())
        cg_asan_callbacks_take();
    return finish_restart;
}

void cg_asan_finish_restart(void) __attribute__((ifunc("before_all_code")));
