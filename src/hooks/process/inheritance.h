/* The variables that bring cuguard into a child, and tie it to this run. */
#pragma once

#include "base/compiler.h"

/* Remembers them as this process got them. */
void cg_inheritance_start(void);

/* Whether no command and no other program speaks for this one's run. */
bool cg_inheritance_heads_run(void);

/* The environment, with what it lacks of those variables. Valid until this thread's next call. A
 * child of vfork may call it. */
char *const *cg_inheritance_complete(const char *program, char *const *environment);

/* For a child that must take the environment as it is: names it if that leaves it unchecked. */
void cg_inheritance_vet(const char *program);
