/* cuguard report [--format FORMAT] [--output FILE] [--root DIR] LOG... */
#pragma once

/* The arguments follow the word "report" and end with NULL. Returns the exit status. */
int cg_report_command(char **arguments);
