/* The variables that bring cuguard into a child, and tie it to this run. */
#pragma once

#include "base/compiler.h"

/* Remembers them as this process got them. */
void cg_inheritance_start(void);

/* Whether no command and no other program speaks for this one's run. */
bool cg_inheritance_heads_run(void);

/* Calls `start` with the environment, to which is added what it lacks of those variables. Writes
 * only to the stack, so a child of vfork may call it. */
int cg_inheritance_pass(const char *program, char *const *environment,
                        int (*start)(char *const *environment, const void *argument),
                        const void *argument);

/* For a child that must take the environment as it is: names it if that leaves it unchecked. */
void cg_inheritance_vet(const char *program);
