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
/* Calls the function in a child, and shows its remarks. False if it did not return. */
bool cg_errand_ask(struct cg_errand *errand, void (*question)(const void *argument),
                   const void *argument);

/* Zeroed memory in which such a child can leave an answer. */
void *cg_errand_shared(size_t bytes);
