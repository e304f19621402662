/* Which process of a job this is. Called under the output lock. */
#pragma once

#include <sys/utsname.h>

enum {
    CG_NO_RANK = -1
};

struct cg_identity {
    const char *program; /* as executed. Not argv[0], where a process title may put the arguments */
    struct utsname machine;
    int rank;
    char label[128]; /* " (rank 2 on node7)", or empty outside a job */
};

/* From the environment as it is at the first call, so a worker may set its own variables. */
const struct cg_identity *cg_identity(void);
void cg_identity_after_fork(void);
