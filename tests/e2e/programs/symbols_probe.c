/* Stands in for libcuguard, with nothing in it but the look-up of names. */
#include "os/module.h"
#include "symbols/symbols.h"

#include <stdio.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* Prints the caller's frames, then why the helper failed if it did. */
CG_EXPORT void print_caller(void) {
    const struct cg_frame *frames;
    size_t count = cg_symbols_frames((uintptr_t)__builtin_return_address(0), &frames);
    for (const struct cg_frame *frame = frames; frame < frames + count; frame++)
        printf("%s\t%s\t%u\t%s\n", or_empty(frame->name), or_empty(frame->file), frame->line,
               or_empty(frame->module));
    fputs(or_empty(cg_symbols_failure()), stderr);
}

CG_EXPORT void note_unloading(void) {
    cg_modules_changed();
}
