/* A signal does not say whether it was sent to one process or to its group. So an idle child stays
 * in the group: what reaches it too was sent to all. */
#pragma once

#include <signal.h>

struct cg_witness {
    pid_t id;
    int descriptor; /* readable when it has had a signal; -1 if there is no witness */
};

/* All signals are blocked, and `signals` is a signalfd for them. `command` is a tail of argv. */
struct cg_witness cg_witness_start(int signals, char **command);
/* Adds the signals that it has had since it was last heard. */
void cg_witness_hear(struct cg_witness *witness, sigset_t *heard);
void cg_witness_end(struct cg_witness *witness);
