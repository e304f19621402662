/* Starts a process that the program cannot notice: no fork handler runs, wait and SIGCHLD do not
 * report it, and it shares no descriptor, terminal or process group with the program. */
#pragma once

#include "base/compiler.h"

struct cg_hidden_process {
    int id;
    /* Its parent, where the program would otherwise inherit it as an orphan; else 0. */
    int keeper_id;
};

/* The process has `input` as its standard input, and every signal blocked. Signal-safe, but changes
 * errno. One at a time: release each before the next. */
bool cg_spawn_hidden(char *const arguments[], char *const environment[], int input,
                     struct cg_hidden_process *process);

/* Clears up after a process that has ended or is about to. */
void cg_spawn_release(struct cg_hidden_process *process);
