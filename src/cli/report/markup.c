#include "cli/report/formats.h"

#include <string.h>

static void put_escaped(FILE *file, const char *text) {
    for (; *text; text++)
        fprintf(file, strchr("&<>\"'", *text) ? "&#%d;" : "%c", *text);
}

void cg_mark(FILE *file, const char *markup, ...) {
    va_list texts;
    va_start(texts, markup);
    for (const char *hole; (hole = strstr(markup, "%s")); markup = hole + 2) {
        fwrite(markup, 1, (size_t)(hole - markup), file);
        put_escaped(file, va_arg(texts, const char *));
    }
    va_end(texts);
    fputs(markup, file);
}
