/* Sets up this process's environment for the program that it will start. What the user has set is
 * kept. Each function ends the process with a message if it cannot do its part. */
#pragma once

/* Adds to the end of a list that colons separate. */
void cg_environment_append(const char *variable, const char *entry);
/* Has the loader bring in the library, also beside AddressSanitizer. */
void cg_environment_preload(void);
/* Has the loader find the stand-in driver and runtime before any other. */
void cg_environment_simulate(void);
