/* The standard error that the process was started with. Descriptor 2 alone will not do: once it is
 * closed, the next file that the program opens takes its number. */
#pragma once

/* Descriptor 2 if it is still that file or is a terminal; else another one that is open for writing
 * to that file; else -1. The first call notes which file that is. Signal-safe. */
int cg_standard_error(void);
