/* cuguard-probe: the doctor's questions to NVIDIA's libraries, which may hang or crash. It loads
 * them with dlopen and declares what it needs of them, so it runs where they are missing. */
#pragma once

#include "base/compiler.h"
#include "cli/doctor/probe/answers.h"

/* These end the process, with an answer that says why, if they fail. */
void *cg_probe_open_driver(void);
void *cg_probe_symbol(void *library, const char *name);
void cg_probe_require(void *driver, const char *call, int result);

/* Each prints its answers and returns the exit status. */
int cg_probe_driver(void);
int cg_probe_runtime(const char *library);
int cg_probe_holders(void);
int cg_probe_copy(bool is_too_long);
