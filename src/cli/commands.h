/* The subcommands. Each returns the exit status. */
#pragma once

/* May instead end the process by the signal that ended the program. */
int cg_run_command(char **arguments);
/* Their words begin with their own name. */
int cg_doctor_command(int count, char **words);
int cg_report_command(int count, char **words);
