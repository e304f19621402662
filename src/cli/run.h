/* cuguard [OPTION]... [--] PROGRAM [ARGUMENT]... */
#pragma once

/* Returns the exit status, or ends the process by the signal that ended the program. */
int cg_run_command(char **arguments);
