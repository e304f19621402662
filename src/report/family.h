/* What a program shares with its forked workers, so that it can speak for them where no cuguard
 * command does. Signal-safe. */
#pragma once

#include "base/compiler.h"

struct cg_family {
    _Atomic unsigned long findings; /* of which no command has heard */
    _Atomic bool has_checked;
    _Atomic bool has_log;
    _Atomic bool has_run_program;
};

extern CG_HIDDEN struct cg_family *cg_family;

/* Call it before the first fork. */
void cg_family_start(void);
