/* Conveniences for the programs in this folder, which own their process and its heap. */
#pragma once

#include "base/compiler.h"

enum {
    CG_STATUS_USAGE = 2,
    CG_STATUS_CANNOT_RUN = 126,
    CG_STATUS_NOT_FOUND = 127
};

/* Each writes one line to standard error, after the program's name. */
void cg_warn(const char *format, ...) CG_PRINTF(1);
void cg_inform(const char *format, ...) CG_PRINTF(1);
_Noreturn void cg_fail(int status, const char *format, ...) CG_PRINTF(2);

/* These end the program when memory runs out. The caller frees the result. */
void *cg_zeroed(size_t bytes);
char *cg_formatted(const char *format, ...) CG_PRINTF(1);
/* Makes room for one more in an array of `count` items that only ever grew this way. */
void *cg_grown(void *items, size_t count, size_t item_bytes);

/* Closes every descriptor that is not in the list. */
void cg_close_all_but(const int *kept, size_t count);
