/* Conveniences for the programs in this folder, which own their process and its heap. */
#pragma once

#include "base/compiler.h"
#include "base/options.h"
#include <stdlib.h>

enum {
    CG_STATUS_CANNOT_RUN = 126,
    CG_STATUS_NOT_FOUND = 127
};

/* Each writes one line to standard error, after the program's name. */
void cg_inform(const char *format, ...) CG_PRINTF(1);
#define cg_warn(...) cg_inform("warning: " __VA_ARGS__)
#define cg_fail(status, ...) (cg_inform(__VA_ARGS__), exit(status))

/* These end the program when memory runs out. The caller frees the result. */
void *cg_zeroed(size_t bytes);
char *cg_formatted(const char *format, ...) CG_PRINTF(1);
/* Makes room for one more in an array of `count` items that only ever grew this way. */
void *cg_grown(void *items, size_t count, size_t item_bytes);

/* Closes every descriptor that is not in the list. */
void cg_close_all_but(const int *kept, size_t count);

/* Closes this descriptor, which is not 0, and all higher ones. */
void cg_close_from(int first);
