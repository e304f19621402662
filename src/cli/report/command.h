/* cuguard report [--format FORMAT] [--output FILE] [--root DIR] LOG... */
#pragma once

/* The words begin with "report". Returns the exit status. */
int cg_report_command(int count, char **words);
