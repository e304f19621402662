#include "cli/report/page.h"

#include "cli/support.h"
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *entity_for(char byte) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    const char *found = strchr(special, byte);
    return found ? entities[found - special] : NULL;
}

void cg_put(const struct cg_page *page, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    for (const char *at = text; *at; at++) {
        const char *entity = page->is_markup ? entity_for(*at) : NULL;
        if (entity)
            fputs(entity, page->file);
        else
            putc(*at, page->file);
    }
    free(text);
}

void cg_mark(const struct cg_page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(page->file, format, arguments);
    va_end(arguments);
}
