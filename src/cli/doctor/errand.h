/* Runs what could hang or crash in a process of its own, with a time limit. */
#pragma once

#include "base/compiler.h"

enum {
    CG_ERRAND_OUTPUT_BYTES = 64 * 1024,
    CG_ERRAND_UNFINISHED = -1
};

struct cg_errand {
    int status;                          /* its exit status, or CG_ERRAND_UNFINISHED */
    char ending[80];                     /* in words, such as "did not answer in 30 s" */
    char output[CG_ERRAND_OUTPUT_BYTES]; /* the start of standard output and error */
};

extern int cg_errand_limit_seconds;

/* The command starts with a path and ends with NULL. It gets no CUGUARD_OPTIONS. */
void cg_errand_run(struct cg_errand *errand, const char *const *command);

/* Finds the next line, from `text` on, that starts with `key`. Returns what follows it, or NULL. */
const char *cg_line_after(const char *text, const char *key);
/* For "%.*s". */
int cg_line_length(const char *text);
/* The number after `key`, or -1. */
int cg_number_after(const char *text, const char *key);
