/* Sets up this process's environment for the program that it will start. What the user has set is
 * kept. Each function ends the process with a message if it cannot do its part. */
#pragma once

/* Checks CUGUARD_OPTIONS, appends `options` unless that is NULL, and puts both in cg_options. */
void cg_environment_add_options(const char *options);
/* Names this process as the program that the command started. */
void cg_environment_mark_launched(void);
/* Has the program and its descendants report to the channel with this key too. */
void cg_environment_add_launcher(const char *key);
/* Has the loader bring in the library, also beside AddressSanitizer. */
void cg_environment_preload(void);
/* Has the loader find the stand-in driver and runtime before any other. */
void cg_environment_simulate(void);
