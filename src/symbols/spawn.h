/* Starts a process that the program cannot notice: no fork handler runs, wait and SIGCHLD do not
 * report it, and it shares no descriptor, terminal or process group with the program. */
#pragma once

#include "base/compiler.h"

/* Returns the process's id, or 0. It has `input` as its standard input, and every signal blocked.
 * Signal-safe, but changes errno. One at a time: release each before the next. */
int cg_spawn_hidden(char *const arguments[], char *const environment[], int input);

/* Clears up after the process, which has ended or is about to. */
void cg_spawn_release(void);
