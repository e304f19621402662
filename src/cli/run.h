/* cuguard [OPTION]... [--] PROGRAM [ARGUMENT]... */
#pragma once

/* Becomes the program. Returns a status only when there was nothing to run. */
int cg_run_command(char **arguments);
