/* Where a report is written. */
#pragma once

#include "base/compiler.h"
#include <stdio.h>

struct cg_page {
    FILE *file;
    const char *root; /* from cg_root_folder */
    bool is_markup;
};

/* Writes text, escaped on a page of markup. All that comes from a log goes through here. */
void cg_put(const struct cg_page *page, const char *format, ...) CG_PRINTF(2);
/* Writes markup as it is. */
void cg_mark(const struct cg_page *page, const char *format, ...) CG_PRINTF(2);
