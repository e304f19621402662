/* The allocation site that pinpoint_site names, in a form that is stable between runs:
 * MODULE+0xOFFSET[/BYTES][/before]. Nothing here calls malloc or takes a lock. */
#pragma once

#include "base/text.h"
#include "unwind/site.h"
#include <limits.h>

enum {
    CG_PINPOINT_VALUE_BYTES = NAME_MAX + 64
};

extern CG_HIDDEN struct cg_pinpoint {
    bool is_set;
    bool is_before;            /* the damage was before the block's start */
    size_t bytes;              /* 0 for any */
    char module[NAME_MAX + 1]; /* its file's name, without folders */
    uintptr_t offset;          /* of a frame, as reports give it */
} cg_pinpoint;

/* Whether any frame of the site is the named one, and the size fits. Ask while the site's modules
 * are loaded, as they are at the allocation. */
bool cg_pinpoint_wants(cg_site allocated, size_t bytes);
/* Whether that has ever been so. */
bool cg_pinpoint_has_matched(void);

/* An empty value names no site. On failure `error` gets one line with no newline. */
bool cg_pinpoint_parse(struct cg_pinpoint *pinpoint, const char *value, struct cg_text *error);
void cg_pinpoint_format(struct cg_text *text, const struct cg_pinpoint *pinpoint);
