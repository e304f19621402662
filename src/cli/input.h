/* Whether a second run of the program can have the standard input that the first had. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct cg_input {
    bool needs_nothing; /* it is closed, a terminal, or at its end */
    off_t start;        /* of a file, else -1 */
    int traffic;        /* readable once bytes have passed through a pipe that was empty; or -1 */
};

/* Call it before the first run, and before opening anything that could take descriptor 0. */
struct cg_input cg_input_mark(void);
/* False if the input cannot be had again. */
bool cg_input_rewind(const struct cg_input *input);
