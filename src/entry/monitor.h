#pragma once

/* Starts a background thread that looks for hangs and calls `tick`, about four times a second.
 * It ends when the program's own threads have. */
void cg_monitor_start(void (*tick)(void));
