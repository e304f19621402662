/* Which process of a job this is. Called under the output lock. */
#pragma once

#include "base/text.h"

enum {
    CG_NO_RANK = -1
};

/* From the environment as it is at the first call, so a worker may set its own variables. */
int cg_identity_rank(void);
/* The path that was executed. Not argv[0], where a process title may put the arguments. */
const char *cg_identity_program(void);
const char *cg_identity_host(void);

/* Appends " (rank 2 on node7)", or nothing outside a job. */
void cg_identity_put_rank(struct cg_text *text);

void cg_identity_after_fork(void);
