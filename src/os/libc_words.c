/* glibc 2.32 replaced two tables by functions. */
#include "os/libc_words.h"

#include "os/exports.h"
#include <signal.h>

static const char *look_up(const char *function_name, const char *table_name, int count,
                           int number) {
    const char *(*function)(int) = cg_definition_in(cg_libc(), function_name);
    const char *const *table = cg_definition_in(cg_libc(), table_name);
    const char *words = NULL;
    if (function)
        words = function(number);
    else if (number >= 0 && number < count)
        words = table[number];
    return words ? words : "unknown";
}

const char *cg_signal_abbreviation(int number) {
    return look_up("sigabbrev_np", "sys_sigabbrev", NSIG, number);
}

const char *cg_error_description(int error) {
    const int *count = cg_definition_in(cg_libc(), "sys_nerr");
    return look_up("strerrordesc_np", "sys_errlist", count ? *count : 0, error);
}
