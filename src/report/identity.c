#include "report/identity.h"

#include "os/os.h"
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

enum {
    MAX_RANK_DIGITS = 9
};

/* Innermost first: srun may start mpirun, and either may start torchrun. */
static const struct {
    const char *variable;
    const char *companion; /* must be set too, where the name alone proves little */
} sources[] = {{"RANK", "WORLD_SIZE"},
               {"OMPI_COMM_WORLD_RANK", NULL},
               {"PMI_RANK", NULL},
               {"PMIX_RANK", NULL},
               {"SLURM_PROCID", NULL}};

static struct utsname machine;
static bool is_known;
static int rank;

static int rank_in(const char *value) {
    size_t digits = value ? strspn(value, "0123456789") : 0;
    if (!digits || digits > MAX_RANK_DIGITS || value[digits])
        return CG_NO_RANK;
    return (int)strtol(value, NULL, 10);
}

static void learn(void) {
    if (is_known)
        return;
    uname(&machine);
    rank = CG_NO_RANK;
    for (size_t i = 0; i < CG_COUNT(sources) && rank == CG_NO_RANK; i++)
        if (!sources[i].companion || cg_environment(sources[i].companion))
            rank = rank_in(cg_environment(sources[i].variable));
    is_known = true;
}

int cg_identity_rank(void) {
    learn();
    return rank;
}

const char *cg_identity_program(void) {
    return (const char *)getauxval(AT_EXECFN);
}

const char *cg_identity_host(void) {
    learn();
    return machine.nodename;
}

void cg_identity_put_rank(struct cg_text *text) {
    if (cg_identity_rank() != CG_NO_RANK)
        cg_text_format(text, " (rank %d on %s)", rank, machine.nodename);
}

void cg_identity_after_fork(void) {
    is_known = false;
}
