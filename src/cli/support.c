#include "cli/support.h"

#include "os/newer_linux.h"
#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void cg_inform(const char *format, ...) {
    char message[BUFSIZ];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* One write, so that the lines of several ranks do not mix. */
    fprintf(stderr, "cuguard: %s\n", message);
}

static void *required(void *memory) {
    if (!memory)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    return memory;
}

void *cg_zeroed(size_t bytes) {
    return required(calloc(1, bytes));
}

char *cg_formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return required(length < 0 ? NULL : text);
}

void *cg_grown(void *items, size_t count, size_t item_bytes) {
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? required(reallocarray(items, cg_max(2 * count, 1), item_bytes)) : items;
}

void cg_close_from(int first) {
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    DIR *open_ones = opendir("/proc/self/fd"); /* before Linux 5.9 */
    if (!open_ones)
        return;
    for (const struct dirent *entry; (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= first && descriptor != dirfd(open_ones))
            close(descriptor);
    }
    closedir(open_ones);
}

void cg_close_all_but(const int *kept, size_t count) {
    int highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = kept[i] > highest ? kept[i] : highest;
    for (int descriptor = 0; descriptor < highest; descriptor++) {
        size_t at = 0;
        while (at < count && kept[at] != descriptor)
            at++;
        if (at == count)
            close(descriptor);
    }
    cg_close_from(highest + 1);
}
