/* Sets up this process's environment for the program that it will become. What the user has set is
 * kept. Each function ends the process with a message if it cannot do its part. */
#pragma once

/* Checks CUGUARD_OPTIONS, and appends `options` unless that is NULL. */
void cg_environment_add_options(const char *options);
/* Has the loader bring in the library, also beside AddressSanitizer. */
void cg_environment_preload(void);
/* Has the loader find the stand-in driver and runtime before any other. */
void cg_environment_simulate(void);
