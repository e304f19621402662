#include "cli/report/scratch.h"

#include "cli/support.h"
#include <obstack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct obstack stack;
static char drafts[4][8 * CG_MIB];
static size_t open_drafts;

static struct obstack *ready_stack(void) {
    if (!stack.chunk)
        obstack_specify_allocation(&stack, 0, 0, cg_zeroed, free);
    return &stack;
}

char *cg_scratch(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    obstack_vprintf(ready_stack(), format, arguments);
    va_end(arguments);
    return obstack_copy(&stack, "", 1);
}

void *cg_scratch_zeroed(size_t bytes) {
    return memset(obstack_alloc(ready_stack(), (int)bytes), 0, bytes);
}

void cg_scratch_release(void) {
    obstack_free(ready_stack(), NULL);
    stack.chunk = NULL;
}

struct cg_text cg_draft_begin(void) {
    return cg_text_in(drafts[open_drafts++], sizeof *drafts);
}

const char *cg_draft_end(const struct cg_text *draft) {
    open_drafts--;
    return cg_scratch("%s", draft->bytes);
}
