/* The standard error that the process was started with. Descriptor 2 alone will not do: once it is
 * closed, the next file that the program opens takes its number. Signal-safe. */
#pragma once

#include "base/text.h"

/* Notes which file that is, unless a write has come first. */
void cg_standard_error_start(void);

/* Descriptor 2 if it is still that file or is a terminal; else another one that is open for writing
 * to that file; else -1. */
int cg_standard_error_descriptor(void);

/* False if it is gone or refuses the text. */
bool cg_standard_error_write(const struct cg_text *text);
