/* Strings and arrays that nobody frees one by one. */
#pragma once

#include "base/text.h"

char *cg_scratch(const char *format, ...) CG_PRINTF(1);
void *cg_scratch_zeroed(size_t bytes);
/* Frees them all. */
void cg_scratch_release(void);

/* A text to append to, and then to turn into such a string. Drafts nest, up to four deep. */
struct cg_text cg_draft_begin(void);
const char *cg_draft_end(const struct cg_text *draft);
