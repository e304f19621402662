#include "report/identity.h"

#include "base/text.h"
#include "os/os.h"
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    MAX_RANK_DIGITS = 9
};

/* Innermost first: srun may start mpirun, and either may start torchrun. Any other RANK may be left
 * over from a shell or a job's template, so it yields to MPI's launchers. It does not yield to
 * SLURM_PROCID, which every process of a batch script inherits. */
static const struct {
    const char *variable;
    const char *companion; /* must be set too, where the name alone proves little */
} sources[] = {
    {"RANK", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", NULL},
    {"MV2_COMM_WORLD_RANK", NULL},
    {"MVP_COMM_WORLD_RANK", NULL},
    {"PMI_RANK", NULL},
    {"FLUX_TASK_RANK", NULL},
    {"PALS_RANKID", NULL},
    {"JSM_NAMESPACE_RANK", NULL},
    {"PMIX_RANK", NULL},
    {"RANK", "WORLD_SIZE"},
    {"SLURM_PROCID", NULL},
};

static struct cg_identity own;

static int rank_in(const char *value) {
    size_t digits = value ? strspn(value, "0123456789") : 0;
    if (!digits || digits > MAX_RANK_DIGITS || value[digits])
        return CG_NO_RANK;
    return (int)strtol(value, NULL, 10);
}

const struct cg_identity *cg_identity(void) {
    if (own.program)
        return &own;
    own = (struct cg_identity){(const char *)getauxval(AT_EXECFN), .rank = CG_NO_RANK};
    uname(&own.machine);
    for (size_t i = 0; i < CG_COUNT(sources) && own.rank == CG_NO_RANK; i++)
        if (!sources[i].companion || cg_environment(sources[i].companion))
            own.rank = rank_in(cg_environment(sources[i].variable));
    struct cg_text label = cg_text_in(own.label, sizeof own.label);
    if (own.rank != CG_NO_RANK)
        cg_text_format(&label, " (rank %d on %s)", own.rank, own.machine.nodename);
    return &own;
}

void cg_identity_after_fork(void) {
    own.program = NULL;
}
