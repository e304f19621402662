/* The first and the last record of a run, and the closing line. */
#pragma once

#include "base/compiler.h"

/* What the layers above have learnt about this process. */
struct cg_run {
    bool uses_cuda;
    bool is_simulated;
    bool has_asan;
    bool missed_cuda;         /* the driver was loaded, and no call reached cuguard */
    const char *malloc_owner; /* NULL if the heap is guarded by cuguard */
    int driver_version;
    char **arguments;
    int fatal_signal; /* that is ending the process, or 0 */
    uint64_t findings, notes;
};

extern CG_HIDDEN struct cg_run cg_run;

/* Both are called under the output lock. */
void cg_summary_write_start(void);
void cg_summary_write_end(void);
